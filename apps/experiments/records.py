"""Reads a run's stored cases and trials back as the values that the rules use."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from apps.cases.case import Case
from apps.experiments.models import Experiment, Run, Trial
from apps.search.backend import Node
from apps.trials.results import Result

NODE_FIELDS = (
    "description",
    "mode",
    "stage",
    "status",
    "explanation",
    "at_parity",
    "is_clear",
    "before",
    "score",
)


def frozen(cases: Sequence[Case]) -> list[Any]:
    return [[case.id, case.fields, case.held_out, *filter(None, [case.implied])] for case in cases]


def cases_of(run: Run) -> list[Case]:
    return [Case(row[0], row[1], row[2], implied=row[3] if row[3:] else {}) for row in run.cases]


def latest_results(run: Run, commits: Sequence[str]) -> dict[str, Result]:
    """Each search case's last trial, at the last of these commits that has one."""
    trials = Trial.objects.filter(run=run, commit__in=commits, purpose=Trial.Purpose.SEARCH)
    keys = sorted(
        trials.values_list("commit", "turn", "case_id", "pk"), key=lambda key: (commits.index(key[0]), key[1])
    )
    latest = {case: pk for _, _, case, pk in keys}
    found = trials.in_bulk(latest.values())
    return {case: found[pk].result for case, pk in sorted(latest.items())}


def scores_of(run: Run, commits: Collection[str] | None = None) -> Iterable[tuple[str, str, str, int, float]]:
    """Commit, purpose, case, turn and score, with a case's first search trial before its repeats."""
    trials = Trial.objects.filter(run=run, **({} if commits is None else {"commit__in": list(commits)}))
    return trials.order_by("-purpose", "turn", "pk").values_list(
        "commit", "purpose", "case_id", "turn", "score"
    )


def nodes_of(run: Run) -> dict[Node, Experiment]:
    """Without their trials. A baseline that crashed is left out, since a resumed run makes another."""
    rows = run.experiments.exclude(number=0, status=Experiment.Status.CRASH).defer("log")
    by_key: dict[int | None, tuple[Node, Experiment]] = {}
    for row in rows:
        parent, row.parent = by_key.get(row.parent_id, (None, None))
        by_key[row.pk] = node_of(row, parent, by_key.get(row.undoes_id, (None,))[0]), row
    return dict(by_key.values())


def node_of(row: Experiment, parent: Node | None, undoes: Node | None) -> Node:
    is_changed = row.parent is None or row.commit != row.parent.commit
    fields = {name: getattr(row, name) for name in NODE_FIELDS}
    return Node(row.number, parent, row.size, undoes=undoes, is_changed=is_changed, **fields)
