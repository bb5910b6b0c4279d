"""Token counts without a tokenizer: each agent's model has its own, and most are not public."""

import math

ASCII_PER_TOKEN = 4
OTHER_BYTES_PER_TOKEN = 3  # about one token for a Chinese character, fewer for Cyrillic or Greek


def estimate_tokens(text: str) -> int:
    plain = len(text.encode("ascii", "ignore"))
    other = len(text.encode("utf-8", "replace")) - plain
    return math.ceil(plain / ASCII_PER_TOKEN + other / OTHER_BYTES_PER_TOKEN)
