"""How alike two texts are, from 0 to 1. Each feature picks its own words and its own threshold."""

from collections.abc import Callable, Hashable, Sequence, Set
from difflib import SequenceMatcher
from typing import TypeVar

Term = TypeVar("Term", bound=Hashable)


def containment(terms: Set[Term], other: Set[Term], weight: Callable[[Term], float] | None = None) -> float:
    """The share of `terms` that `other` has too. Without a `weight`, all terms count alike."""
    if not terms:
        return 0
    if weight is None:
        return len(terms & other) / len(terms)
    return sum(map(weight, terms & other)) / sum(map(weight, terms))


def jaccard(one: Set[Term], other: Set[Term]) -> float:
    """The share of all their terms that both have."""
    return len(one & other) / len(one | other) if one or other else 0


def edit_similarity(one: str, other: str) -> float:
    """The share of their characters that match in order. It is slow on long texts."""
    return SequenceMatcher(None, one, other, autojunk=False).ratio()


def trigrams(terms: Sequence[Term]) -> list[tuple[Term, ...]]:
    """The distinct runs of three words or letters, in order. A shorter text is one run."""
    if not terms:
        return []
    return list(dict.fromkeys(tuple(terms[at : at + 3]) for at in range(max(1, len(terms) - 2))))
