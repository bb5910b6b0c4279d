"""Reads a run's stored trials back."""

from collections.abc import Collection, Iterable, Sequence

from apps.search.node import Purpose
from apps.trials.models import Trial, TrialRun
from apps.trials.types import TrialResult


def latest_results(run: TrialRun, commits: Sequence[str]) -> dict[str, TrialResult]:
    """Each search case's last trial, at the last of these commits that has one."""
    trials = Trial.objects.filter(run=run.pk, commit__in=commits, purpose=Purpose.SEARCH)
    keys = sorted(
        trials.values_list("commit", "turn", "case_id", "pk"), key=lambda key: (commits.index(key[0]), key[1])
    )
    latest = {case: pk for _, _, case, pk in keys}
    found = trials.in_bulk(latest.values())
    return {case: found[pk].result for case, pk in sorted(latest.items())}


def scores_of(
    run: TrialRun, commits: Collection[str] | None = None
) -> Iterable[tuple[str, str, str, int, float]]:
    """Commit, purpose, case, turn and score, with a case's first search trial before its repeats."""
    trials = Trial.objects.filter(run=run.pk).order_by("-purpose", "turn", "pk")
    if commits is not None:
        trials = trials.filter(commit__in=list(commits))
    return trials.values_list("commit", "purpose", "case_id", "turn", "score")
