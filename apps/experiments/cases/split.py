"""Divides cases into search and holdout: by label, and the same way on every run."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from apps.experiments.cases.case import Case, as_text

LABEL_FIELDS = ("category", "expected", "label", "class")


def split(cases: Sequence[Case], share: float, earlier: Mapping[str, bool] | None = None) -> list[Case]:
    """`earlier` says which ids the last run held out. Those cases stay put; new ones restore the share."""
    if share == 0:
        return [replace(case, held_out=case.fields.get("split") == "holdout") for case in cases]
    sides = {case.id: _fixed_side(case, earlier or {}) for case in cases}
    strata = _strata(cases)
    held = Counter(
        {label: sum(sides[case.id] is True for case in members) for label, members in strata.items()}
    )
    free = {
        label: sorted((case.id for case in members if sides[case.id] is None), key=_rank)
        for label, members in strata.items()
    }
    wanted = min(max(1, math.floor(share * len(cases) + 0.5)), len(cases) - 1)
    for _ in range(wanted - held.total()):
        open_labels = [label for label in strata if free[label]]
        if not open_labels:
            break
        label = max(open_labels, key=lambda label: (share * len(strata[label]) - held[label], _rank(label)))
        sides[free[label].pop()] = True
        held[label] += 1
    return [replace(case, held_out=bool(sides[case.id])) for case in cases]


def _fixed_side(case: Case, earlier: Mapping[str, bool]) -> bool | None:
    if "split" in case.fields:
        return bool(case.fields["split"] == "holdout")
    # A required case must be seen by every decision.
    return False if case.required else earlier.get(case.id)


def _strata(cases: Sequence[Case]) -> dict[str, list[Case]]:
    """By the first field that acts as a label: most of its values recur."""
    for name in LABEL_FIELDS:
        strata = defaultdict(list)
        for case in cases:
            strata[as_text(case.fields.get(name)).strip().casefold()].append(case)
        if 1 < len(strata) <= min(len(cases) / 2, 500):
            return strata
    return {"": list(cases)}


def _rank(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
