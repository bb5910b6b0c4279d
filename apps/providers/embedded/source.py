"""What a Hugging Face model folder must hold, and which models can be converted."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt, ValidationError

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
CONVERTED_WEIGHTS = "model.bin"


class Rotary(BaseModel):
    rope_type: str = "default"
    type: str = "default"  # the older name of rope_type
    rope_theta: float | None = None
    factor: float = 1.0
    low_freq_factor: float = 1.0
    high_freq_factor: float = 4.0
    original_max_position_embeddings: int = 0

    @property
    def scaling(self) -> str:
        return self.type if self.rope_type == "default" else self.rope_type


class LlamaConfig(BaseModel):
    hidden_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    hidden_act: str = "silu"
    attention_bias: bool = False
    mlp_bias: bool = False
    max_position_embeddings: PositiveInt = 2048
    rms_norm_eps: float = 1e-6
    rope_theta: float = 10_000.0
    rope_scaling: Rotary | None = None
    rope_parameters: Rotary | None = None  # Transformers 5 joins the two fields above
    tie_word_embeddings: bool = False
    eos_token_id: int | list[int] = 2
    quantization_config: dict[str, Any] | None = None

    @property
    def rotary(self) -> Rotary:
        return self.rope_parameters or self.rope_scaling or Rotary()

    @property
    def end_ids(self) -> list[int]:
        return self.eos_token_id if isinstance(self.eos_token_id, list) else [self.eos_token_id]

    def unsupported_features(self) -> list[str]:
        head_size = self.hidden_size // self.num_attention_heads
        present = {
            f"the {self.hidden_act} activation": self.hidden_act != "silu",
            f"{self.rotary.scaling} rotary scaling": self.rotary.scaling not in ("default", "llama3"),
            "biases": self.attention_bias or self.mlp_bias,
            "a custom head size": self.head_dim not in (None, head_size),
            "quantized weights": self.quantization_config is not None,
        }
        return [feature for feature, used in present.items() if used]


def read_config(folder: Path) -> LlamaConfig:
    """Raises ValueError for a model that would not convert faithfully."""
    fields = _read_object(folder / CONFIG)
    if fields.get("model_type") != "llama":
        raise ValueError(f"its architecture is {fields.get('model_type') or 'unnamed'}, not llama")
    try:
        config = LlamaConfig.model_validate(fields)
    except ValidationError as error:
        raise ValueError(f"{CONFIG} has no valid {error.errors()[0]['loc'][0]}") from None
    if features := config.unsupported_features():
        raise ValueError(f"it uses {' and '.join(features)}")
    return config


def weight_files(folder: Path) -> list[str]:
    if not (folder / SHARD_INDEX).exists():
        return [WEIGHTS]
    shards = _read_object(folder / SHARD_INDEX).get("weight_map")
    if not isinstance(shards, dict) or not all(_is_shard_name(name) for name in shards.values()):
        raise ValueError(f"{SHARD_INDEX} does not list safetensors files of its own folder")
    return sorted(set(shards.values()))


def _is_shard_name(name: object) -> bool:
    return isinstance(name, str) and "/" not in name and name.endswith(".safetensors")


def _read_object(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ValueError(f"{path.name} is not a JSON object")
    return fields
