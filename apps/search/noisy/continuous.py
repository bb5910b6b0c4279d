"""Scores on any scale, with normal noise. A belief is each case's precision, and precision times mean."""

from collections.abc import Mapping

import numpy as np

from apps.search.noisy.model import Array, Belief, Fit, Tally

GAINS = np.array([0.4, 1.2, 4, 20])  # in standard deviations of one trial
CENTRES = np.array([0, *GAINS, *-GAINS])
SPREADS = (CENTRES / 2) ** 2


class Continuous:
    sizes = len(GAINS)
    shapes: Mapping[tuple[int, float], float] = {
        (1, 1.0): 6,
        (2, 0.15): 4,
        (2, 0.35): 6,
        (2, 1.0): 2,
        (3, 0.1): 2,
        (3, 0.5): 0.5,
        (4, 0.1): 0.2,
        (4, 0.6): 0.1,
    }

    def __init__(self, noise: Array) -> None:
        """`noise` is the variance of one trial of each case."""
        self._noise = noise
        scale = float(np.sqrt(noise.mean()))
        self._centres, self._spreads = CENTRES * scale, SPREADS * scale**2
        self.step, self.least_gain = float(self._centres[1]), 0.02 * scale

    def start(self, baseline: Tally, borrowed: Belief) -> Belief:
        return self.blank()

    def blank(self) -> Belief:
        return np.zeros((2, len(self._noise)))

    def join(self, first: Belief, second: Belief) -> Belief:
        return first + second

    def observed(self, tally: Tally) -> Belief:
        return np.array([tally.count, tally.total]) / self._noise

    def fit(self, parent: Belief, child: Tally) -> Fit:
        doubt, mean = 1 / parent[0][:, None], (parent[1] / parent[0])[:, None]
        count, total = child.count[:, None], child.total[:, None]
        scatter = count * (doubt + self._spreads) + self._noise[:, None]
        residual = total / np.maximum(count, 1) - mean - self._centres
        pull = count * residual / scatter
        logs = -(np.log(scatter) + pull * residual) / 2
        change = self._centres + self._spreads * pull
        return Fit(
            np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-30,
            mean + doubt * pull,
            change,
            change**2 + self._spreads * (1 - self._spreads * count / scatter),
        )

    def inherited(self, parent: Belief, child: Tally, weights: Array) -> Belief:
        shift, spread = self._effect(parent, child, weights)
        moments = np.array([np.ones_like(shift), parent[1] / parent[0] + shift])
        return np.asarray(moments / (1 / parent[0] + spread))

    def lent(self, parent: Belief, child: Tally, weights: Array) -> Belief:
        shift, spread = self._effect(parent, child, weights)
        scatter = self._noise + child.count * spread
        return np.asarray(np.array([child.count, child.total - child.count * shift]) / scatter)

    def variance(self, mean: Array) -> Array:
        return self._noise

    def _effect(self, parent: Belief, child: Tally, weights: Array) -> tuple[Array, Array]:
        """The mean and variance of one normal effect that stands for the mixture."""
        weights = weights * self.fit(parent, child).likelihood
        weights /= weights.sum(axis=1, keepdims=True)
        shift = weights @ self._centres
        return shift, np.maximum(weights @ (self._spreads + self._centres**2) - shift**2, 0)
