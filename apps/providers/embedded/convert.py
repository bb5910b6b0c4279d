"""From Llama safetensors to an int8 CTranslate2 decoder."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from tokenizers import Tokenizer

from apps.providers.embedded.source import TOKENIZER, LlamaConfig, read_config, weight_files
from apps.providers.embedded.weights import Floats, list_tensors

INT8_LIMIT = 127


def convert(source: Path, target: Path, on_layer: Callable[[int, int], None]) -> None:
    """Raises ValueError when the source is unsupported or damaged."""
    config = read_config(source)
    tokenizer = _read_tokenizer(source / TOKENIZER)
    tensors = {
        name: tensor for file in weight_files(source) for name, tensor in list_tensors(source / file).items()
    }

    def read(name: str) -> Floats:
        if f"{name}.weight" not in tensors:
            raise ValueError(f"its weights lack {name}")
        return tensors[f"{name}.weight"].read()

    spec = _empty_decoder(config)
    decoder = spec.decoder
    for number, layer in enumerate(decoder.layer):
        on_layer(number, config.num_hidden_layers)
        _fill_layer(layer, f"model.layers.{number}", read)
    decoder.scale_embeddings = False
    decoder.layer_norm.gamma = read("model.norm")
    _quantize_into(decoder.embeddings, read("model.embed_tokens"))
    _quantize_into(
        decoder.projection, read("model.embed_tokens" if config.tie_word_embeddings else "lm_head")
    )

    # The weights may have spare rows that no token uses.
    rows = range(len(decoder.embeddings.weight))
    vocabulary = [tokenizer.id_to_token(row) or f"<spare {row}>" for row in rows]
    spec.register_vocabulary(vocabulary)
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = vocabulary[config.end_ids[0]]
    spec.config.layer_norm_epsilon = config.rms_norm_eps
    spec.config.add_attribute("context_length", config.max_position_embeddings)
    spec.config.add_attribute("end_ids", config.end_ids)
    spec.validate()
    spec.optimize()  # stores tied weights once
    on_layer(config.num_hidden_layers, config.num_hidden_layers)
    spec.save(str(target))
    shutil.copyfile(source / TOKENIZER, target / TOKENIZER)


def _read_tokenizer(path: Path) -> Tokenizer:
    content = path.read_bytes()
    try:
        return Tokenizer.from_buffer(content)
    except ValueError as error:
        raise ValueError(f"{path.name} is damaged ({error})") from None


def _empty_decoder(config: LlamaConfig) -> Any:
    rotary, heads = config.rotary, config.num_attention_heads
    scaled = rotary.scaling == "llama3"
    spec = specs.TransformerDecoderModelSpec.from_config(
        config.num_hidden_layers,
        heads,
        num_heads_kv=None if config.num_key_value_heads == heads else config.num_key_value_heads,
        activation=specs.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # the whole head
        rotary_interleave=False,
        rotary_base=rotary.rope_theta or config.rope_theta,
        rotary_scaling_type=specs.RotaryScalingType.Llama3 if scaled else None,
        rotary_scaling_factor=rotary.factor,
        original_max_position_embeddings=rotary.original_max_position_embeddings,
    )
    if scaled:
        for layer in spec.decoder.layer:
            layer.self_attention.rotary_low_freq_factor = rotary.low_freq_factor
            layer.self_attention.rotary_high_freq_factor = rotary.high_freq_factor
    return spec


def _fill_layer(layer: Any, name: str, read: Callable[[str], Floats]) -> None:
    attention, feed_forward = layer.self_attention, layer.ffn
    attention.layer_norm.gamma = read(f"{name}.input_layernorm")
    _quantize_into(attention.linear[0], np.vstack([read(f"{name}.self_attn.{part}_proj") for part in "qkv"]))
    _quantize_into(attention.linear[1], read(f"{name}.self_attn.o_proj"))
    feed_forward.layer_norm.gamma = read(f"{name}.post_attention_layernorm")
    _quantize_into(feed_forward.linear_0, read(f"{name}.mlp.gate_proj"))
    _quantize_into(feed_forward.linear_0_noact, read(f"{name}.mlp.up_proj"))
    _quantize_into(feed_forward.linear_1, read(f"{name}.mlp.down_proj"))


def _quantize_into(part: Any, weight: Floats) -> None:
    """CTranslate2's own quantizer needs the whole model as floats, at four times the memory."""
    peaks = np.abs(weight).max(axis=1)
    scales = (INT8_LIMIT / np.where(peaks > 1e-30, peaks, INT8_LIMIT)).astype(np.float32)
    weight *= scales[:, None]
    part.weight = np.rint(weight, out=weight).astype(np.int8)
    part.weight_scale = scales
