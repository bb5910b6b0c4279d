"""Cuts text down to what is stored. Masking comes first: half a secret is no longer recognised."""

from functools import lru_cache
from hashlib import blake2b

from apps.core.secrets import mask_secrets
from apps.core.text import shorten, storable

MESSAGE_LIMIT, SAID_LIMIT, DETAIL_LIMIT = 4000, 600, 200
# Masking looks this far beyond the cut, which is more than the longest private key.
MARGIN = 8000
PATH_ARGUMENTS = ("file_path", "path", "notebook_path")


def beginning(text: str, limit: int = DETAIL_LIMIT) -> str:
    return shorten(storable(mask_secrets(text[: limit + MARGIN].strip())), limit)


def label(name: str) -> str:
    """`beginning` for the names of tools and hooks, which come again and again."""
    return _label(name[:MARGIN])


_label = lru_cache(256)(beginning)


def ending(text: str, limit: int = SAID_LIMIT) -> str:
    masked = storable(mask_secrets(text[-limit - MARGIN :].strip()))
    return masked if len(masked) <= limit else "…" + masked[1 - limit :]


def key_of(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def relative(path: str, cwd: str) -> str:
    return path[len(cwd) + 1 :] if cwd and path.startswith((f"{cwd}/", f"{cwd}\\")) else path


def patched_files(patch: str) -> list[str]:
    """The files that an `apply_patch` envelope names."""
    heads = ("*** Add File: ", "*** Update File: ", "*** Delete File: ")
    return [line.partition(": ")[2].strip() for line in patch.splitlines() if line.startswith(heads)]
