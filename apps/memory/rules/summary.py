"""The compact summary that a curation ends in."""

from collections import Counter
from collections.abc import Iterable, Mapping

from apps.core.text import counted

WORDS = {
    "promote": "promoted",
    "consolidate": "consolidated",
    "remove": "stale removed",
    "replace": "replaced",
    "add": "added",
    "clean": "unsafe cleaned",
    "move": "overflow moved",
}


def tally(actions: Iterable[str]) -> str:
    """Such as "2 promoted, 1 consolidated, 3 stale removed"."""
    counts = Counter(actions)
    return ", ".join(f"{counts[action]:,} {word}" for action, word in WORDS.items() if counts[action])


def findings_tally(counts: Mapping[str, int]) -> str:
    each = ", ".join(f"{number:,} {check}" for check, number in counts.items())
    return f"{counted(sum(counts.values()), 'finding')}: {each}" if counts else "No findings"
