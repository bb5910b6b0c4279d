"""A real Llama with random weights, small enough to convert in milliseconds."""

import json

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WIDTH, INNER, SHARED_HEADS_WIDTH, ROWS = 32, 64, 16, 264
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "eos_token_id": 0,
}
LAYER_SHAPES = {
    "input_layernorm": (WIDTH,),
    "post_attention_layernorm": (WIDTH,),
    "self_attn.q_proj": (WIDTH, WIDTH),
    "self_attn.k_proj": (SHARED_HEADS_WIDTH, WIDTH),
    "self_attn.v_proj": (SHARED_HEADS_WIDTH, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH),
    "mlp.gate_proj": (INNER, WIDTH),
    "mlp.up_proj": (INNER, WIDTH),
    "mlp.down_proj": (WIDTH, INNER),
}
SHAPES = {
    "model.embed_tokens": (ROWS, WIDTH),
    "model.norm": (WIDTH,),
    "lm_head": (ROWS, WIDTH),
    **{f"model.layers.{layer}.{name}": shape for layer in (0, 1) for name, shape in LAYER_SHAPES.items()},
}
ENCODERS = {
    "F32": lambda values: values.astype("<f4"),
    "F16": lambda values: values.astype("<f2"),
    "BF16": lambda values: (values.astype("<f4").view("<u4") >> 16).astype("<u2"),
}


def write_llama(folder, *, kind="BF16", shards=1, seed=0, **config):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    tokens = ["<end>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: row for row, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))

    random = np.random.default_rng(seed)
    # Sixty-fourths are exact in all three number formats.
    tensors = {f"{name}.weight": random.integers(-64, 64, shape) / 64 for name, shape in SHAPES.items()}
    files = (
        [f"part-{number}.safetensors" for number in range(shards)] if shards > 1 else ["model.safetensors"]
    )
    homes = {name: files[position % shards] for position, name in enumerate(tensors)}
    for file in files:
        write_safetensors(folder / file, {name: tensors[name] for name in homes if homes[name] == file}, kind)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    return folder


def write_safetensors(path, tensors, kind):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        start = len(data)
        data += ENCODERS[kind](values).tobytes()
        header[name] = {"dtype": kind, "shape": values.shape, "data_offsets": [start, len(data)]}
    encoded = json.dumps(header).encode()
    path.write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)
