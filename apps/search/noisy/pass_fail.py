"""Scores of 0 or 1. A belief holds, for each case, a weight for each pass rate on a grid."""

from collections.abc import Mapping

import numpy as np

from apps.search.noisy.model import Array, Belief, Fit, Tally

RATES = np.array([0.01, *np.arange(0.1, 0.95, 0.1), 0.99])
LOG_ODDS = np.log([RATES, 1 - RATES])
CHANGE = RATES[None, :] - RATES[:, None]  # from the row's rate to the column's


def _rows_normalised(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _moves() -> Array:
    """A small gain is one step up. A large one reaches any higher rate, and more often a far one."""
    step, jump = np.eye(len(RATES), k=1), np.maximum(CHANGE, 0) ** 2
    step[-1, -1] = jump[-1, -1] = 1
    gains = [step, _rows_normalised(jump)]
    return np.array([np.eye(len(RATES)), *gains, *(gain[::-1, ::-1] for gain in gains)])


def _populations() -> Array:
    """Beta distributions of the cases' rates: from all alike, to each nearly certain to pass or to fail."""
    fine = np.linspace(0.0025, 0.9975, 200)
    cells = np.eye(len(RATES))[np.abs(fine[:, None] - RATES).argmin(axis=1)]
    shapes = [(mean * size, (1 - mean) * size) for mean in RATES for size in (0.4, 1.5, 6, 30)]
    return _rows_normalised(np.array([fine ** (a - 1) * (1 - fine) ** (b - 1) for a, b in shapes]) @ cells)


MOVES, POPULATIONS = _moves(), _populations()
MOMENTS = (
    np.array([MOVES, MOVES * RATES[:, None], MOVES * CHANGE, MOVES * CHANGE**2]).reshape(-1, CHANGE.size).T
)
SURPRISE = 1e-4  # no rate is ever ruled out for good


class PassFail:
    sizes = 2
    shapes: Mapping[tuple[int, float], float] = {
        (1, 0.5): 1,
        (1, 1.0): 2,
        (2, 0.08): 1,
        (2, 0.16): 2,
        (2, 0.32): 2,
        (2, 0.64): 1,
    }
    step, least_gain = 0.1, 0.01

    def __init__(self, cases: int) -> None:
        self._cases = cases

    def start(self, baseline: Tally, borrowed: Belief) -> Belief:
        evidence = np.log(self.join(self.observed(baseline), borrowed) @ POPULATIONS.T).sum(axis=0)
        return np.asarray(self.blank() * (np.exp(evidence - evidence.max()) @ POPULATIONS))

    def blank(self) -> Belief:
        return np.ones((self._cases, len(RATES)))

    def join(self, first: Belief, second: Belief) -> Belief:
        return _rows_normalised(first * second) + 1e-30

    def observed(self, tally: Tally) -> Belief:
        logs = tally.total[:, None] * LOG_ODDS[0] + (tally.count - tally.total)[:, None] * LOG_ODDS[1]
        return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-30)

    def fit(self, parent: Belief, child: Tally) -> Fit:
        pairs = (parent[:, :, None] * self.observed(child)[:, None, :]).reshape(self._cases, -1)
        likelihood, *moments = (pairs @ MOMENTS).reshape(self._cases, 4, -1).swapaxes(0, 1)
        return Fit(likelihood, *(moment / likelihood for moment in moments))

    def inherited(self, parent: Belief, child: Tally, weights: Array) -> Belief:
        return np.asarray(np.einsum("ck,kcg->cg", weights, parent @ MOVES) + SURPRISE)

    def lent(self, parent: Belief, child: Tally, weights: Array) -> Belief:
        return np.asarray(np.einsum("ck,kgc->cg", weights, MOVES @ self.observed(child).T))

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)
