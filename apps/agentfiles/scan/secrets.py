"""Keys written into a file. Reports show them masked."""

import re
from collections.abc import Iterator

from apps.agentfiles.scan.findings import Finding

KEY = re.compile(
    r"\b(?:AKIA[0-9A-Z]{16}\b|gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{60,255}|xox[abp]-\d[\w-]{24,255}"
    r"|sk-(?:ant|proj)-[\w-]{40,255})|-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----"
)


def scan_secrets(text: str, path: str) -> Iterator[Finding]:
    number, counted_to = 1, 0
    for match in KEY.finditer(text):
        number += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        is_placeholder = "EXAMPLE" in match[0].upper() or len(set(match[0])) < 10
        if not is_placeholder:
            yield Finding(
                "credential_access.embedded", "medium", path, number, "Holds what looks like a real key."
            )


def masked(text: str) -> str:
    return KEY.sub(lambda key: key[0] if key[0].startswith("-") else f"{key[0][:6]}…", text)
