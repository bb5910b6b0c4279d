"""Tells apart entries that read alike and are about different things."""

import posixpath
import re
from functools import lru_cache

from apps.agentfiles.memory.entries import Entry
from apps.corrections.rules.grammar import any_of

# Within a line, each names something that the others are not.
_KINDS = (
    "backend frontend server client api web mobile ios android desktop cli",
    "production staging development local ci",
    "python go rust java kotlin swift ruby php javascript typescript css sql shell",
    "linux macos windows",
)
_ALIASES = {
    "prod": "production",
    "dev": "development",
    "golang": "go",
    "js": "javascript",
    "ts": "typescript",
}
_RECORD = any_of(
    r"^[\W\d]*(?:we |i )?\w\w+[^\We]ed\b(?!.*\b(?:is|are)\b)",
    r"\b(?:pr|pull request|issue|ticket|bug|step|phase|sprint|migration) #?\d|#\d",
    r"\b(?:is|are) (?:also |still )?(?:supported|tested|deprecated|affected)\b",
)


def are_apart(one: Entry, other: Entry) -> bool:
    """What stands under "Backend" neither repeats nor contradicts what stands under "Frontend"."""
    pairs = zip(_scopes(one.path, one.heading), _scopes(other.path, other.heading), strict=True)
    return any(ours and theirs and ours.isdisjoint(theirs) for ours, theirs in pairs)


def is_record(entry: Entry) -> bool:
    """An event or a member of a list, such as "Released 1.2". Another number makes another record."""
    return bool(_RECORD.search(entry.body))


@lru_cache(maxsize=4096)
def _scopes(path: str, heading: str) -> tuple[frozenset[str], ...]:
    named = re.findall(r"[a-z]+", f"{posixpath.basename(path)} {heading}".lower().replace("-end", "end"))
    words = frozenset(_ALIASES.get(word, word) for word in named)
    return tuple(words.intersection(kind.split()) for kind in _KINDS)
