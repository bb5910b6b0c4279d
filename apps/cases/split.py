"""Divides cases into search and holdout: by label, and the same way on every run.

Of mined tasks the newest are held out, so that a verdict is about work that came later.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from apps.cases.case import Case, as_text
from apps.core.similarity import edit_similarity, trigrams

LABEL_FIELDS = ("category", "expected", "label", "class")
MINED = "MINED"  # their stratum. Labels are in lower case, so none can be taken for it
SAME_CASE = 0.7  # the similarity from which a new case counts as an edit of one that is gone
COMMON = 50  # a run of three letters that more cases share does not help to tell them apart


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
        label: [case.id for case in sorted(members, key=_holdout_order) if sides[case.id] is None]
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


def carried_over(earlier: Sequence[Case], cases: Sequence[Case]) -> dict[str, bool]:
    """Which of `cases` keep the side that they had in earlier runs, and whether that is the holdout.

    A case without an id of its own gets a new one at any edit, so a searched case is also known by its text.
    """
    searched = {case.id: case for case in earlier if not case.held_out}
    known = {case.id for case in earlier}
    sides = {case.id: case.id not in searched for case in cases if case.id in known}
    current = {case.id for case in cases}
    # Statements are much alike, so a mined task is known by its change.
    changes = {case.solution_commit for case in searched.values() if case.is_mined}
    sides |= {case.id: False for case in cases if case.solution_commit in changes}
    gone = [case for case in searched.values() if case.id not in current and not case.is_mined]
    inputs = {case.input for case in gone if case.input}
    sides |= {case.id: False for case in cases if case.id not in sides and case.input in inputs}
    kept_inputs = {case.input for case in cases if case.input}
    rewritten = [case for case in gone if case.input not in kept_inputs]
    new = [case for case in cases if case.id not in sides and not case.is_mined]
    return sides | dict.fromkeys(_edits_of(rewritten, new), False)


def _edits_of(gone: Sequence[Case], new: Sequence[Case]) -> set[str]:
    """For each case that is gone, the id of the new one that is most like it, if one is alike enough."""
    if not gone:
        return set()
    texts = {case.id: _text(case) for case in new}
    holders = defaultdict(list)
    for case_id, text in texts.items():
        for letters in trigrams(text):
            holders[letters].append(case_id)
    found: set[str] = set()
    for text in map(_text, gone):
        rare = (holders[letters] for letters in trigrams(text) if len(holders[letters]) <= COMMON)
        shared = Counter(case_id for ids in rare for case_id in ids if case_id not in found)
        for case_id, _ in shared.most_common(1):
            if edit_similarity(text, texts[case_id]) >= SAME_CASE:
                found.add(case_id)
    return found


def _text(case: Case) -> str:
    """Its opening is enough to know it by, and comparing long texts is slow."""
    others = (as_text(value) for name, value in sorted(case.fields.items()) if name != "id")
    return (case.input or " ".join(others))[:500]


def _fixed_side(case: Case, earlier: Mapping[str, bool]) -> bool | None:
    if "split" in case.fields:
        return bool(case.fields["split"] == "holdout")
    if case.required:  # which must be seen by every decision
        return False
    if case.is_mined and earlier.get(case.id):  # it gives way to newer tasks, but never comes back
        return None
    return earlier.get(case.id)


def _holdout_order(case: Case) -> tuple[tuple[float, int], bytes]:
    """The last is held out first."""
    return case.recency if case.is_mined else (0, 0), _rank(case.id)


def _strata(cases: Sequence[Case]) -> dict[str, list[Case]]:
    others = [case for case in cases if not case.is_mined]
    strata = _by_label(others) if others else {}
    if len(others) < len(cases):
        strata[MINED] = [case for case in cases if case.is_mined]
    return strata


def _by_label(cases: Sequence[Case]) -> dict[str, list[Case]]:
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
