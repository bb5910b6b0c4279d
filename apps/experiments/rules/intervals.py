"""95% intervals for the mean difference between paired scores."""

import math
import statistics
from collections.abc import Sequence

Z = statistics.NormalDist().inv_cdf(0.975)
SMALL_T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}  # where the expansion below is too coarse


def paired_interval(before: Sequence[float], after: Sequence[float]) -> tuple[float, float]:
    differences = [new - old for old, new in zip(before, after, strict=True)]
    if len(differences) == 1:
        return differences[0], differences[0]
    if {*before, *after} <= {0, 1}:
        return _pass_fail_interval(differences)
    margin = t_quantile(len(differences) - 1) * statistics.stdev(differences) / math.sqrt(len(differences))
    centre = statistics.fmean(differences)
    return centre - margin, centre + margin


def _pass_fail_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Agresti and Min's: half a case joins each cell, so that few disagreements do not give a zero width."""
    gains, losses, count = differences.count(1) + 0.5, differences.count(-1) + 0.5, len(differences) + 2
    centre = (gains - losses) / count
    margin = Z * math.sqrt(gains + losses - (gains - losses) ** 2 / count) / count
    return max(-1.0, centre - margin), min(1.0, centre + margin)


def t_quantile(freedom: int) -> float:
    """Student's 97.5th percentile, by the Cornish-Fisher expansion."""
    if freedom in SMALL_T:
        return SMALL_T[freedom]
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
    )
    return Z + sum(term / math.pow(freedom, power) for power, term in enumerate(terms, 1))
