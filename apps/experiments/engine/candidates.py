"""Turns a proposer's idea into a committed candidate, with its plan written down beforehand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from apps.core.numbers import format_score
from apps.core.text import one_line, shorten, storable
from apps.documents.handoff import handoff_for
from apps.experiments.engine.bench import Bench
from apps.experiments.engine.meter import clipped
from apps.experiments.models import Experiment
from apps.experiments.proposers.base import Brief, Failure, Idea
from apps.experiments.rules.accept import Measured
from apps.experiments.rules.diagnosis import diagnose
from apps.experiments.rules.file_style import in_style_of
from apps.experiments.rules.overfitting import copied_cases
from apps.experiments.rules.results import Results
from apps.experiments.rules.stopping import Attempt
from apps.repos.objects import SUBMODULE, Blob, Changes

DESCRIPTION_LIMIT, PLAN_LIMIT = 1000, 2000
Status = Experiment.Status


@dataclass(frozen=True)
class Incumbent:
    """The best candidate so far, which the next one must beat."""

    experiment: Experiment
    files: Mapping[str, Blob]
    results: Results

    @property
    def measured(self) -> Measured:
        return Measured(self.results, self.experiment.size)


def size_of(files: Mapping[str, Blob | None]) -> int:
    return sum(len(blob.content) for blob in files.values() if blob)


def draft(bench: Bench, parent: Incumbent, history: Sequence[Attempt]) -> Experiment:
    """Not yet saved. Its status is `measuring` unless there is nothing to measure."""
    cases = {case.id: case for case in bench.search}
    # A suite has no pass mark, and its output is all the feedback there is.
    failed = bench.direction.failures(parent.results) if bench.run.settings.cases else parent.results.values()
    failures = [Failure(cases[result.case_id], result) for result in failed]
    number, commit = len(history) + 1, parent.experiment.commit
    brief = Brief(bench.run.settings.goal, number, bench.run.seed, commit, parent.files, failures, history)
    idea = bench.proposer.propose(replace(brief, document_classes=_document_classes(bench, brief)))
    styled = {path: in_style_of(parent.files.get(path), blob) for path, blob in idea.changes.items()}
    changes = {
        path: blob for path, blob in styled.items() if path not in parent.files or blob != parent.files[path]
    }

    experiment = _planned(bench, parent, brief, idea, changes)
    if idea.crash:
        experiment.status, experiment.explanation = Status.CRASH, idea.crash
    elif not changes:
        experiment.status, experiment.explanation = Status.EMPTY, "The proposer changed nothing."
    else:
        recordable = {path: blob for path, blob in changes.items() if not blob or blob.mode != SUBMODULE}
        experiment.commit = bench.store.commit(commit, recordable, _message(bench, experiment))
        if violation := bench.surface.violation(parent.files, changes):
            experiment.status, experiment.explanation = (
                Status.DISCARD,
                storable(f"Not evaluated: {violation}"),
            )
    return experiment


def _document_classes(bench: Bench, brief: Brief) -> dict[str, str]:
    root = bench.run.repository.root
    documents = {
        path: decoded.text for path, decoded in brief.texts().items() if path.lower().endswith(".md")
    }
    return {path: block for path, text in documents.items() if (block := handoff_for(root, path, text))}


def _planned(bench: Bench, parent: Incumbent, brief: Brief, idea: Idea, changes: Changes) -> Experiment:
    """Where the proposer gave no reason or expectation, the diagnosis supplies them."""
    classes = diagnose(failure.result for failure in brief.failures)
    size = size_of({**parent.files, **changes})
    reason = f"The best so far scores {format_score(parent.measured.score)}."
    impact = "The score improves, or holds with less text."
    if classes and bench.run.settings.cases:
        counts = ", ".join(f"{count} {name}" for name, count in classes)
        reason = f"{len(brief.failures)} of {len(bench.search)} search cases fail: {counts}."
        impact = "Fewer of those cases fail."
    unnamed = f"Edit {', '.join(changes)}" if changes else "The proposer made no change"
    before, after = (_joined(files, changes) for files in (parent.files, changes))
    return Experiment(
        run=bench.run,
        number=brief.number,
        parent=parent.experiment,
        commit=brief.parent,
        proposer=idea.proposer,
        keys=list(idea.keys),
        description=shorten(one_line(idea.description) or one_line(unnamed), DESCRIPTION_LIMIT),
        reason=shorten(one_line(idea.reason), PLAN_LIMIT) or reason,
        addresses=idea.failure_class,
        expected_impact=shorten(one_line(idea.expected_impact), PLAN_LIMIT) or impact,
        criteria=bench.accept.criteria(parent.measured, size),
        copied_cases=copied_cases(before, after, bench.search),
        size=size,
        cost_usd=idea.cost_usd,
        log=clipped(idea.log),
    )


def _joined(files: Mapping[str, Blob | None], paths: Changes) -> str:
    return "\n".join(blob.content.decode(errors="replace") for path in paths if (blob := files.get(path)))


def _message(bench: Bench, experiment: Experiment) -> str:
    return (
        f"{experiment.description}\n\n"
        f"Reason: {experiment.reason}\n"
        f"Expected impact: {experiment.expected_impact}\n"
        f"Acceptance criteria: {experiment.criteria}\n\n"
        f"Overgraft run {bench.run.pk}, experiment {experiment.number}"
    )
