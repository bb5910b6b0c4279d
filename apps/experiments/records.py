"""Reads a run's stored cases and trials back as the values that the rules use."""

from collections.abc import Sequence
from typing import Any

from apps.experiments.cases.case import Case
from apps.experiments.models import Run, Trial
from apps.experiments.rules.results import Result


def frozen(cases: Sequence[Case]) -> list[Any]:
    return [[case.id, case.fields, case.held_out, *filter(None, [case.implied])] for case in cases]


def cases_of(run: Run) -> list[Case]:
    return [Case(*row[:3], implied=row[3] if row[3:] else {}) for row in run.cases]


def results_of(
    run: Run, commit: str, purpose: str = Trial.Purpose.SEARCH, turn: int = 0
) -> dict[str, Result]:
    trials = Trial.objects.filter(run=run, commit=commit, purpose=purpose, turn=turn)
    return {trial.case_id: trial.result for trial in trials}
