"""Writes a decision onto its experiment, with what the trials say beyond the score."""

from django.utils import timezone

from apps.core.text import shorten
from apps.experiments.engine.bench import Bench
from apps.experiments.models import Experiment, Run
from apps.experiments.proposers.lessons import QUOTE_LIMIT, Lesson, distil, lesson_for
from apps.experiments.records import latest_results
from apps.search.backend import Node
from apps.search.decision import Decision
from apps.trials.diagnosis import diagnose
from apps.trials.results import Results, system_metrics, total_cost


def fill_in(bench: Bench, row: Experiment, node: Node, decision: Decision, best: Experiment) -> float | None:
    """Returns what its lesson cost."""
    row.status, row.explanation = node.status, decision.explanation
    if not row.ledger_id:  # its row in the ledger is found again by this time
        row.decided_at = timezone.now()
    row.before = best.score if decision.before is None and node.parent else decision.before
    row.score, row.interval = decision.score, decision.interval
    row.at_parity, row.is_clear = decision.at_parity, decision.is_clear
    after = {} if decision.crashed else latest_results(bench.run, [row.commit])
    before = latest_results(bench.run, [best.commit]) if node.parent and after else {}
    row.failure_class = row.failure_class or failure_class(bench, row, before, after)
    row.metrics = {**row.metrics, **_metrics(bench, node, after)}
    if bench.run.kind != Run.Kind.EXPERIMENT or not node.is_proposal:
        return 0.0
    lesson = _lesson(bench, row, decision, before, after)
    row.lesson, row.cost_usd = lesson.text, total_cost([row.cost_usd, lesson.cost_usd])
    return lesson.cost_usd


def _metrics(bench: Bench, node: Node, results: Results) -> dict[str, float | None]:
    is_partial = len(results) < len(bench.search)
    if not results or (is_partial and node.score is None):
        return {}
    metrics = system_metrics(results, bench.direction)
    if is_partial:  # the cases were picked for being in doubt, so their plain average would mislead
        metrics["task_pass_rate"] = None
    if bench.run.noisy and node.parent:
        metrics["avg_score"] = node.score
        if node.is_pass_fail and not bench.direction.minimize:
            metrics["task_pass_rate"] = node.score
    return metrics


def _lesson(bench: Bench, row: Experiment, decision: Decision, before: Results, after: Results) -> Lesson:
    run = bench.run
    if run.noisy and after and not decision.keep and not _shows_a_difference(decision):
        # Single trials rise and fall by luck, which would teach the proposer nothing true.
        title = shorten(row.description, QUOTE_LIMIT)
        failing = distil(title, row.status, {}, after, bench.direction)
        return Lesson(f"“{title}” was discarded: it had no clear effect. {failing}".strip())
    judge = run.settings.judge.spec if run.settings.judge and bench.has_money() else None
    return lesson_for(row.description, row.status, before, after, bench.direction, judge, bench.job)


def _shows_a_difference(decision: Decision) -> bool:
    return decision.interval is not None and not decision.interval[0] <= 0 <= decision.interval[1]


def failure_class(bench: Bench, row: Experiment, before: Results, after: Results) -> str:
    """The proposer's own word, else the class of the cases that it broke, else of those that it left."""
    if row.status == Experiment.Status.CRASH:
        return "environment"
    if row.status != Experiment.Status.DISCARD:
        return ""
    broken = [after[case] for case in bench.direction.worsened(before, after)]
    classes = diagnose(broken or bench.direction.failures(after))
    return row.addresses or (classes[0][0] if classes else "bad_strategy")
