"""Assembles what a run works with, from its frozen configuration."""

from collections.abc import Mapping
from dataclasses import dataclass

from apps.cases.case import Case
from apps.experiments.crew.workshop import Workshop, sandbox_of
from apps.experiments.models import Run
from apps.experiments.proposers.base import Proposer
from apps.experiments.proposers.rotation import Rotation
from apps.jobs.context import JobContext
from apps.repos.objects import Blob, changed_paths
from apps.targets.surface import Surface
from apps.trials.budget import Purse
from apps.trials.old_base import Evaluator
from apps.trials.results import Direction
from apps.trials.runner import Rounds
from apps.trials.store import Store


@dataclass(frozen=True)
class Bench:
    run: Run
    job: JobContext
    store: Store
    surface: Surface
    evaluator: Evaluator
    proposer: Proposer
    direction: Direction
    search: list[Case]
    holdout: list[Case]
    required: set[str]
    baseline_files: Mapping[str, Blob]  # the editable ones

    def has_money(self) -> bool:
        limit = self.run.settings.budget.usd
        return limit is None or self.run.known_usd < limit

    def warn(self, warning: str, detail: str = "") -> None:
        """Once a run, whatever the detail."""
        if not any(each.startswith(warning) for each in self.run.warnings):
            with self.job.transaction():
                self.run.warnings.append(f"{warning} {detail}".strip())
                self.run.save(update_fields=["warnings"])
                self.job.log(f"warning: {self.run.warnings[-1]}")

    def editable_files(self, commit: str) -> dict[str, Blob]:
        """For a commit whose changes are all inside the surface."""
        changed = changed_paths(self.store.git, self.run.base_commit, commit)
        return self.store.read(commit, [*self.baseline_files, *changed])


def set_up(run: Run, job: JobContext) -> Bench:
    run.repository.require_present()
    workshop = Workshop(run, sandbox_of(run), job)
    target, cases, store = run.settings, workshop.cases, workshop.store
    if not run.snapshot:  # a snapshot's store has had its commits from the start
        store.take(run.base_commit)
    surface, files = workshop.editable
    evaluator, proposer = workshop.evaluator(), workshop.proposer()
    Rounds(run, job, store, evaluator, Purse(run)).finish_left_behind()
    direction, required = Direction(target.minimize), {case.id for case in cases if case.required}
    return Bench(
        run,
        job,
        store,
        surface,
        evaluator,
        Rotation({}) if run.kind == Run.Kind.EVALUATION else proposer,
        direction,
        search=[case for case in cases if not case.held_out],
        holdout=[case for case in cases if case.held_out],
        required=required,
        baseline_files=files,
    )
