"""Keys written into a file. Reports show them masked."""

import re
from collections.abc import Iterator

from apps.agentfiles.scan.findings import ScanFinding
from apps.core.secrets import find_keys, is_placeholder

_RUN = re.compile(r"[\w+/=.-]{12,}")


def scan_secrets(text: str, path: str) -> Iterator[ScanFinding]:
    number, counted_to = 1, 0
    for start, end in find_keys(text):
        number += text.count("\n", counted_to, start)
        counted_to = start
        # A private key's header is reported even alone, since a script can join it to the rest.
        if text.startswith("-----BEGIN", start) or not is_placeholder(text[start:end]):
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
