"""Scores by case, and which way is better."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

Means = Mapping[str, float]  # one score for each case id


@dataclass(frozen=True)
class Direction:
    minimize: bool = False

    def gain(self, before: float, after: float) -> float:
        """Positive when `after` is better. Rounding in a sum is not a difference."""
        if math.isclose(before, after, rel_tol=1e-12, abs_tol=1e-15):
            return 0.0
        return before - after if self.minimize else after - before

    def passes(self, score: float) -> bool:
        return score <= 0 if self.minimize else score >= 1

    def at_floor(self, means: Means) -> bool:
        """Whether every case fails outright, so that no change could make the score worse."""
        scores = set(means.values())
        if len(scores) != 1:
            return False
        [score] = scores
        if self.minimize:
            return score == 1
        # Several cases on one negative score are at the floor of a scale such as -1 to 1.
        return score == 0 or (score < 0 and len(means) > 1)

    def worsened(self, before: Means, after: Means) -> list[str]:
        return [case for case in after if case in before and self.gain(before[case], after[case]) < 0]


@dataclass(frozen=True)
class Measured:
    """One side of a comparison."""

    scores: Mapping[str, Sequence[float]]  # of every trial, by case id
    size: int  # bytes in the editable surface

    @cached_property
    def means(self) -> Means:
        return {case: statistics.fmean(scores) for case, scores in self.scores.items()}

    @property
    def score(self) -> float:
        return statistics.fmean(self.means.values())


def is_pass_fail(groups: Iterable[Iterable[float]]) -> bool:
    return all(score in (0, 1) for scores in groups for score in scores)
