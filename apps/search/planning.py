"""How many trials each part of a run takes. The search and the forecast of its cost share these."""

import math

ROUND = 10  # of repeats, between two looks for noise
REPEATS = 30  # if none differs, fewer than one trial in ten does (the rule of three)
RECHECKED = 4  # cases that the first keep changed, and that are repeated in case it was luck
WITNESSES = 5  # cases that a change mended, which are enough to show that it is still needed
ENOUGH_TRIALS, MOST_REPEATS = 160, 12  # a side in the last comparison; more would hardly narrow the interval


def most_probes(cases: int, budget: float) -> int:
    """The repeats that it takes to call a pass-or-fail evaluator steady, under a budget of trials."""
    return int(max(min(ROUND, cases), min(REPEATS, 6 * cases, budget / 10)))


def enough_repeats(cases: int) -> int:
    """Of each case, for the last comparison under noise."""
    return min(MOST_REPEATS, math.ceil(ENOUGH_TRIALS / cases))
