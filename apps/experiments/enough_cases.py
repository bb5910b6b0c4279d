"""Whether a target's cases can confirm a gain, which is known before anything is spent."""

import math
from collections.abc import Sequence
from itertools import count

from apps.cases.case import Case
from apps.core.text import counted
from apps.experiments.kinds import RunKind
from apps.search import fewest_mended
from apps.targets.schema import Target

# The fewest cases that confirm a change which mends half of them. Few changes do better than that.
ENOUGH = next(cases for cases in count(1) if fewest_mended(cases) <= cases / 2)


def are_the_goal(target: Target, cases: Sequence[Case]) -> bool:
    """Cases are a sample of the real work, unless the configuration says that they are the work itself."""
    if target.cases is None:
        return True
    return target.holdout == 0 and not any(case.fields.get("split") == "holdout" for case in cases)


def too_few_warning(target: Target, cases: Sequence[Case], kind: str) -> str:
    if kind not in (RunKind.EXPERIMENT, RunKind.COMPARISON) or are_the_goal(target, cases):
        return ""
    is_split = kind == RunKind.EXPERIMENT
    judged = sum(case.held_out for case in cases) if is_split else len(cases)
    if judged >= ENOUGH:
        return ""
    have = counted(judged, "holdout case" if is_split else "case")
    needed = fewest_mended(judged)
    if needed > judged:
        problem = f"Too few cases to confirm a gain: no change can be confirmed on {have}."
    else:
        problem = (
            f"Too few cases to confirm most gains: on {have}, a change must mend {needed} and break none."
        )
    enough = f"{ENOUGH} cases"
    if is_split:
        enough = f"{ENOUGH} holdout cases"
        if target.holdout:
            in_all = math.ceil((ENOUGH - 0.5) / target.holdout)  # the split rounds to the nearest
            enough += f" ({max(in_all, len(cases) + ENOUGH - judged)} cases in all)"
    return f"{problem} {enough} would confirm one that mends half of them, and smaller gains need more."
