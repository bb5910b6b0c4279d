"""Keys written into a file. Reports show them masked."""

import re
from collections.abc import Iterator

from apps.agentfiles.scan.findings import ScanFinding
from apps.core.secrets import find_keys

# A word of a placeholder such as sk-ant-api03-your-key-here. Random text mixes cases and digits.
_WORD = re.compile(r"(?:[A-Z]?[a-z]{0,12}|[A-Z]{1,12})\d{0,3}")
_RUN = re.compile(r"[\w+/=.-]{12,}")


def scan_secrets(text: str, path: str) -> Iterator[ScanFinding]:
    number, counted_to = 1, 0
    for start, end in find_keys(text):
        number += text.count("\n", counted_to, start)
        counted_to = start
        if not _is_placeholder(text[start:end]):
            yield ScanFinding(
                "credential_access.embedded", "medium", path, number, "Holds what looks like a real key."
            )


def masked(text: str) -> str:
    """Each key keeps its first characters, which say whose it is, and the text keeps its lines."""
    kept, copied = [], 0
    for start, end in find_keys(text):
        key = text[start:end]
        if key.startswith("-----BEGIN"):
            header, dashes, body = key.partition("KEY")
            key = header + dashes + _RUN.sub("…", body)
        else:
            key = f"{key[:6]}…"
        kept += [text[copied:start], key]
        copied = end
    return "".join(kept) + text[copied:]


def _is_placeholder(key: str) -> bool:
    if key.startswith("-----BEGIN"):
        return False
    is_wording = all(_WORD.fullmatch(part) for part in re.split(r"[-_./]", key))
    return is_wording or "EXAMPLE" in key.upper() or len(set(key[-20:])) < 6 or len(set(key)) < 10
