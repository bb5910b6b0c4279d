"""How a positive amount, such as cost or time, differs between two sides that worked on the same cases."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from apps.search.intervals import FEWEST_CASES, Interval, t_quantile

Amounts = Mapping[str, Sequence[float]]  # each trial's, by case


@dataclass(frozen=True)
class Ratio:
    baseline: float
    value: float
    change: float | None  # the geometric mean of the cases' ratios. None where only one side has a zero
    interval: Interval | None  # its 95% one. None when the cases are too few


def ratio_of(before: Amounts, after: Amounts, *, is_count: bool = False) -> Ratio | None:
    """None when no case has an amount. Ratios are used so that a few long cases do not decide it alone."""
    pairs = [
        (statistics.fmean(before[case]), statistics.fmean(after[case])) for case in before if case in after
    ]
    if not any(old or new for old, new in pairs):
        return None
    baseline, value = (statistics.fmean(side) for side in zip(*pairs, strict=True))
    if is_count:
        # Leaving out a case in which one side took no step would hide that it gave up.
        pairs = [(old, new) if old and new else (old + 1, new + 1) for old, new in pairs]
    if any(bool(old) != bool(new) for old, new in pairs):
        return Ratio(baseline, value, None, None)
    logs = [math.log(new / old) if old else 0.0 for old, new in pairs]
    centre = statistics.fmean(logs)
    if len(logs) < FEWEST_CASES:
        return Ratio(baseline, value, math.exp(centre), None)
    margin = t_quantile(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return Ratio(baseline, value, math.exp(centre), (math.exp(centre - margin), math.exp(centre + margin)))
