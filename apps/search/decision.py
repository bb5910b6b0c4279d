"""A candidate's measured scores, and the decision to keep or discard it."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from apps.trials.results import Result, Results, mean_score


@dataclass(frozen=True)
class Measured:
    scores: Mapping[str, Sequence[float]]  # of every trial, by case id
    size: int  # bytes in the editable surface

    @cached_property
    def results(self) -> Results:
        return {case: Result(case, statistics.fmean(scores)) for case, scores in self.scores.items()}

    @property
    def score(self) -> float:
        return mean_score(self.results)


@dataclass(frozen=True)
class Decision:
    keep: bool
    explanation: str
    at_parity: bool = False
    before: float | None = None  # the two estimates that were compared
    score: float | None = None
    interval: tuple[float, float] | None = None  # of their difference, under noise
    is_clear: bool = True  # False when the trials ran out before the answer came
    crashed: bool = False
