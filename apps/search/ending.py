"""The rules that end a search before its budget does."""

from collections.abc import Sequence
from itertools import takewhile

from apps.search.backend import CrashError, NothingMeasuredError
from apps.search.node import Node

IDLE_CALLS = 3
SAME_CRASHES, ANY_CRASHES = 3, 5
REFUSALS = 20


def is_exhausted(proposals: Sequence[Node], most_experiments: int | None) -> bool:
    # Repeats come from the cache, so a budget of trials would never end them.
    repeats = sum(node.is_repeat for node in proposals[-REFUSALS:])
    return len(_streak(proposals, "empty")) >= IDLE_CALLS or (
        most_experiments is None and repeats == REFUSALS
    )


def raise_if_failing(proposals: Sequence[Node], most_experiments: int | None) -> None:
    """A few crashes may be the candidates' fault. The same one again and again is not."""
    causes = [node.explanation for node in _streak(proposals, "crash")]
    # A budget that ends sooner must not hide that nothing ever worked.
    enough = 2 if len(causes) == most_experiments else SAME_CRASHES
    if len(causes) >= ANY_CRASHES or (len(causes) >= enough and len(set(causes[:enough])) == 1):
        raise CrashError(causes[0])
    # Proposals that are never measured use no trials, so a budget of trials would never end them.
    unmeasured = [node for node in proposals[-REFUSALS:] if node.score is None]
    if most_experiments is None and len(unmeasured) == REFUSALS:
        raise NothingMeasuredError(REFUSALS, unmeasured[-1].explanation)


def _streak(proposals: Sequence[Node], status: str) -> list[Node]:
    return list(takewhile(lambda node: node.status == status, reversed(proposals)))
