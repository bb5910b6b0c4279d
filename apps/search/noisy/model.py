"""What a model of noisy scores provides. Arrays have a row for each case, and higher is always better."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Belief = Array  # about the true score of each case, in the model's own form


@dataclass(frozen=True)
class Tally:
    count: Array
    total: Array

    def plus(self, other: "Tally", weights: Array) -> "Tally":
        return Tally(self.count + weights * other.count, self.total + weights * other.total)


@dataclass(frozen=True)
class Fit:
    """For each case and effect: how well the effect explains the trials, and what follows if it is real."""

    likelihood: Array
    before: Array
    change: Array
    squared_change: Array


class Model(Protocol):
    """Its effects are: none, then its gains from small to large, then the losses that mirror them."""

    sizes: int
    shapes: Mapping[tuple[int, float], float]  # the prior for each (size of effect, share of the cases)
    step: float  # the size of the smallest effect
    least_gain: float  # in the mean: less than this is not worth a change

    def start(self, baseline: Tally, borrowed: Belief) -> Belief:
        """The prior for the baseline's cases."""

    def blank(self) -> Belief: ...

    def join(self, first: Belief, second: Belief) -> Belief: ...

    def observed(self, tally: Tally) -> Belief: ...

    def fit(self, parent: Belief, child: Tally) -> Fit: ...

    def inherited(self, parent: Belief, child: Tally, weights: Array) -> Belief:
        """What the parent says about a child whose effects have these prior weights."""

    def lent(self, parent: Belief, child: Tally, weights: Array) -> Belief:
        """What that child's trials say about the parent."""

    def variance(self, mean: Array) -> Array:
        """Of one trial."""
