"""Results case by case: of one experiment beside its parent, and of the last comparison."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.core.errors import InputError
from apps.experiments.cases.case import Case
from apps.experiments.models import Experiment, Run, Trial
from apps.experiments.records import cases_of, results_of
from apps.experiments.rules.diagnosis import classify
from apps.experiments.rules.results import Direction, Result, Results
from apps.experiments.views.changes import diffs_of
from apps.experiments.views.runs import find_run
from apps.repos.pages import repository_or_404


@dataclass(frozen=True)
class Row:
    case: Case
    before: Result | None
    after: Result
    gain: float
    failure_class: str


def experiment(request: HttpRequest, slug: str, pk: int, experiment_pk: int) -> HttpResponse:
    run = find_run(slug, pk)
    subject = get_object_or_404(run.experiments, pk=experiment_pk)
    # A proposer that crashed made no commit, and the parent's trials are not its own.
    is_own = subject.parent is None or subject.commit != subject.parent.commit
    after = results_of(run, subject.commit) if is_own else {}
    before = results_of(run, subject.parent.commit) if subject.parent else {}
    context = {
        "run": run,
        "experiment": subject,
        "diffs": diffs_of(subject),
        **_table(request, run, before, after),
    }
    return render(request, "experiments/experiment.html", context)


def final(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    run = find_run(slug, pk)
    commits = (run.base_commit, run.best.commit if run.best else run.base_commit)
    before, after = (results_of(run, commit, Trial.Purpose.FINAL) for commit in commits)
    return render(request, "experiments/final.html", {"run": run, **_table(request, run, before, after)})


def from_ledger(request: HttpRequest, slug: str, ledger_id: str, commit: str) -> HttpResponse:
    known = Experiment.objects.filter(run__repository=repository_or_404(slug), ledger_id=ledger_id)
    found = known.filter(commit__startswith=commit).last()
    if found is None:
        raise InputError(f"{ledger_id} was not run on this server. `git show {commit}` shows its change.")
    return redirect(found)


def _table(request: HttpRequest, run: Run, before: Results, after: Results) -> dict[str, Any]:
    direction, cases = Direction(run.settings.minimize), {case.id: case for case in cases_of(run)}
    failing = {result.case_id for result in direction.failures(after)}
    rows = [
        Row(
            cases.get(case_id) or Case(case_id, {}),
            before.get(case_id),
            result,
            direction.gain(before[case_id].score, result.score) if case_id in before else 0,
            classify(result) if case_id in failing else "",
        )
        for case_id, result in after.items()
    ]
    rows.sort(key=lambda row: (row.gain == 0, row.gain > 0, not row.case.required))
    views = {
        "all": rows,
        "changed": [row for row in rows if row.gain],
        "failing": [row for row in rows if row.failure_class],
    }
    show = request.GET.get("show", "all")
    return {
        "views": {name: len(listed) for name, listed in views.items()},
        "show": show,
        "classes": Counter(row.failure_class for row in views["failing"]).most_common(),
        "page": Paginator(views.get(show, rows), 50).get_page(request.GET.get("page")),
    }
