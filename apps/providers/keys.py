"""Where a key comes from."""

import os


def key_named(variable: str) -> str:
    """Empty when there is none."""
    return os.environ.get(variable, "").strip()
