"""The cases on which two candidates differ, as pairs of trials to read side by side."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from apps.experiments.models import Run
from apps.search import Direction, Purpose
from apps.trials.models import GRADE, Trial

Graded = tuple[int, float]  # a trial's id and its grade


@dataclass(frozen=True)
class Pair:
    case_id: str
    before: int
    after: int
    gain: float  # between the two sides' means


def telling_pair(case_id: str, before: Sequence[Graded], after: Sequence[Graded], way: Direction) -> Pair:
    """Where a case was tried several times, the two trials that show its difference most plainly."""

    def merit(trial: Graded) -> float:
        return way.gain(0, trial[1])

    gain = way.gain(*(statistics.fmean(grade for _, grade in side) for side in (before, after)))
    if gain > 0:
        return Pair(case_id, min(before, key=merit)[0], max(after, key=merit)[0], gain)
    return Pair(case_id, max(before, key=merit)[0], min(after, key=merit)[0], gain)


def differing(run: Run, before: Trial, after: Trial) -> list[Pair]:
    """Between the sides that those two trials are of, in the order in which the cases were first tried.

    The case in hand is among them even if it does not differ, as when it has just been overruled.
    """
    old, new, way = _grades(run, before), _grades(run, after), Direction(run.settings.minimize)
    pairs = [telling_pair(case_id, old[case_id], new[case_id], way) for case_id in new if case_id in old]
    return [pair for pair in pairs if pair.gain or pair.case_id == after.case_id]


def _grades(run: Run, like: Trial) -> dict[str, list[Graded]]:
    trials = run.trials.filter(commit=like.commit)
    trials = (trials.filter if like.purpose == Purpose.FINAL else trials.exclude)(purpose=Purpose.FINAL)
    by_case = defaultdict(list)
    for case_id, pk, grade in trials.values_list("case_id", "pk", GRADE):
        by_case[case_id].append((pk, grade))
    return by_case
