"""What an edit may have done, and how far the trials bear each account out."""

import math
from dataclasses import dataclass

import numpy as np

from apps.search.noisy.model import Array, Fit, Model

NOTHING, GAIN, LOSS, TRADE = 0.4, 0.3, 0.22, 0.08  # prior weights
SUPERSEDED = 0.1  # the chance that later changes have altered what a kept one does
TRADES = ((0.15, 0.15), (0.4, 0.15), (0.15, 0.4))  # shares of the cases that gain and lose
_erfc = np.frompyfunc(math.erfc, 1, 1)


@dataclass(frozen=True)
class Hypotheses:
    prior: Array  # by hypothesis
    weights: Array  # by case, hypothesis and effect


def about_an_edit(model: Model, cases: int, margin: float) -> Hypotheses:
    """It does nothing, helps some share of the cases, harms some, or trades some for others."""

    def row(gain: tuple[int, float] = (1, 0), loss: tuple[int, float] = (1, 0)) -> Array:
        weights = np.zeros(1 + 2 * model.sizes)
        # Where there are few cases, an edit that does something touches at least one.
        up, down = (share and max(share, 1 / cases) for _, share in (gain, loss))
        weights[gain[0]], weights[model.sizes + loss[0]], weights[0] = up, down, max(0, 1 - up - down)
        return np.asarray(weights / weights.sum())

    just_too_much = (1, min(1, 1.2 * margin / model.step))
    large = range(max(2, model.sizes - 1), model.sizes + 1)
    losses = [*model.shapes.items(), (just_too_much, max(model.shapes.values()))]
    families = (
        (NOTHING, [(row(), 1.0)]),
        (GAIN, [(row(gain=shape), weight) for shape, weight in model.shapes.items()]),
        (LOSS, [(row(loss=shape), weight) for shape, weight in losses]),
        (TRADE, [(row((size, up), (size, down)), 1.0) for size in large for up, down in TRADES]),
    )
    prior = np.array(
        [share * weight / sum(w for _, w in rows) for share, rows in families for _, weight in rows]
    )
    weights = np.array([each for _, rows in families for each, _ in rows])
    return Hypotheses(prior, np.tile(weights, (cases, 1, 1)))


class Posterior:
    def __init__(self, hypotheses: Hypotheses, fit: Fit) -> None:
        self._weights, self._likelihood = hypotheses.weights, fit.likelihood
        moments = np.stack([np.ones_like(fit.before), fit.before, fit.change, fit.squared_change], axis=2)
        sums = hypotheses.weights @ (moments * fit.likelihood[:, :, None])
        self._evidence = sums[:, :, 0]
        # By case and hypothesis.
        self.before, self.change, squared = (sums[:, :, 1:] / sums[:, :, :1]).transpose(2, 0, 1)
        logs = np.log(self._evidence).sum(axis=0)
        chances = hypotheses.prior * np.exp(logs - logs.max())
        self.chances: Array = chances / chances.sum()
        cases = len(squared)
        self.gain: Array = self.change.sum(axis=0) / cases
        self._doubt = np.sqrt(np.maximum((squared - self.change**2).sum(axis=0), 1e-60)) / cases

    def above(self, bound: float) -> Array:
        """For each hypothesis, the chance that the mean gain is above the bound."""
        return np.asarray(_erfc((bound - self.gain) / (self._doubt * math.sqrt(2))), dtype=float) / 2

    def chance_above(self, bound: float) -> float:
        return float(self.chances @ self.above(bound))

    def scores(self) -> tuple[float, float]:
        before = float(self.before.mean(axis=0) @ self.chances)
        return before, before + float(self.gain @ self.chances)

    def spread(self) -> float:
        """The standard deviation of the mean gain."""
        centre = self.chances @ self.gain
        return math.sqrt(self.chances @ (self._doubt**2 + (self.gain - centre) ** 2))

    def from_other_cases(self) -> Array:
        """Each case's weights for the effects, leaving its own trials out so that none counts twice."""
        chances = self.chances / self._evidence
        chances /= chances.sum(axis=1, keepdims=True)
        return np.asarray(np.einsum("ch,chk->ck", chances, self._weights))

    def effects(self) -> Array:
        """Each case's chances for the effects."""
        weights = self.from_other_cases() * self._likelihood
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def undone(self, general: Hypotheses) -> Hypotheses:
        """For taking this edit out again: each case loses what it gained, unless that is no longer needed."""
        effects = self._weights * self._likelihood[:, None, :] / self._evidence[:, :, None]
        gains = np.arange(1, effects.shape[2] // 2 + 1)
        mirrored = effects[:, :, [0, *(gains + len(gains)), *gains]]
        prior = np.concatenate([general.prior * SUPERSEDED, self.chances * (1 - SUPERSEDED)])
        return Hypotheses(prior, np.concatenate([general.weights, mirrored], axis=1))
