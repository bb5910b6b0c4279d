"""Measures one given commit against another, on every case."""

from dataclasses import replace

from apps.experiments import snapshots
from apps.experiments.engine import confirmation
from apps.experiments.engine.candidates import size_of
from apps.experiments.engine.context import RunLab
from apps.experiments.engine.programs import prepare, search_of
from apps.experiments.models import Run
from apps.experiments.shares import hidden_loss
from apps.experiments.wording import Verdict
from apps.repos.objects import list_paths
from apps.search.backend import Node
from apps.search.decision import Decision


def comparison(lab: RunLab) -> None:
    run = lab.run
    if run.phase == Run.Phase.FINISHED:
        return
    other = lab.nodes[1] if lab.nodes[1:] else _adopt(lab)
    run.stopped = "complete"
    verdict = confirmation.attempt(lab, lambda: _measure(lab, other))
    if loss := hidden_loss(run, verdict):
        run.is_mixed = True
        verdict = replace(verdict, explanation=f"{verdict.explanation} {loss.explanation}")
    if other.status == "measuring" and (verdict.score is not None or run.error):
        helps = verdict.word in ("improved", "simpler") and not loss
        decision = Decision(
            helps, verdict.explanation, verdict.word == "simpler", verdict.baseline, verdict.score
        )
        crash = Decision(False, run.error, crashed=True)
        lab.settle(other, crash if run.error else replace(decision, interval=verdict.interval))
    confirmation.finish(lab, verdict, proposes=run.writes_ledger and other.is_kept)
    if run.stopped not in ("budget", "interrupted"):  # it cannot be resumed
        snapshots.discard(run)


def _measure(lab: RunLab, other: Node) -> Verdict:
    search = search_of(lab)
    prepare(search)
    if lab.run.settings.setup:
        lab.bench.evaluator.prepare(lab.run.other_commit)
    return search.compare(other)


def _adopt(lab: RunLab) -> Node:
    bench, commit = lab.bench, lab.run.other_commit
    if not lab.run.snapshot:
        bench.store.take(commit)
    files = bench.store.read(commit, bench.surface.files_among(set(list_paths(bench.store.git, commit))))
    return lab.adopt(commit, lab.run.title, size_of(files))
