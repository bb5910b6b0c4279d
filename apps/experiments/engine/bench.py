"""Assembles what a run works with, from its frozen configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from apps.experiments.cases.case import Case
from apps.experiments.config.boundaries import surface_of
from apps.experiments.evaluators.base import Evaluator
from apps.experiments.evaluators.choice import choose_evaluator
from apps.experiments.models import Run
from apps.experiments.proposers.base import Proposer
from apps.experiments.proposers.choice import choose_proposer
from apps.experiments.proposers.prune import Prune
from apps.experiments.proposers.rotation import Rotation
from apps.experiments.records import cases_of
from apps.experiments.rules.accept import AcceptRule, BetterOrSimpler
from apps.experiments.rules.results import Direction
from apps.experiments.rules.surface import Surface
from apps.experiments.workspace.commands import Commands
from apps.experiments.workspace.store import Store
from apps.jobs.context import JobContext
from apps.jobs.sandbox.choice import choose_sandbox
from apps.repos.objects import Blob, changed_paths, list_paths


@dataclass(frozen=True)
class Bench:
    run: Run
    job: JobContext
    store: Store
    surface: Surface
    evaluator: Evaluator
    proposer: Proposer
    accept: AcceptRule
    direction: Direction
    search: list[Case]
    holdout: list[Case]
    required: set[str]
    baseline_files: Mapping[str, Blob]  # the editable ones

    def editable_files(self, commit: str) -> dict[str, Blob]:
        """For a kept commit, whose changes are all inside the surface."""
        changed = changed_paths(self.store.git, self.run.base_commit, commit)
        return self.store.read(commit, [*self.baseline_files, *changed])


def set_up(run: Run, job: JobContext) -> Bench:
    target, cases, repository = run.settings, cases_of(run), run.repository
    store = Store(repository.work_folder, repository.git)
    store.take(run.base_commit)
    surface, files = _surface_and_files(run, store)
    # By its recorded name: a run that began isolated must not resume without isolation.
    sandbox = choose_sandbox(run.sandbox or "worktree")
    commands = Commands(target, store, sandbox, repository.root, run.base_commit, job)
    evaluator = choose_evaluator(target, cases, run.cases_files, store, commands, job)
    proposer = choose_proposer(target, cases, run.cases_files, commands, Prune(surface, files))
    direction, required = Direction(target.minimize), {case.id for case in cases if case.required}
    return Bench(
        run,
        job,
        store,
        surface,
        evaluator,
        Rotation({}) if run.kind == Run.Kind.EVALUATION else proposer,
        BetterOrSimpler(direction, required),
        direction,
        search=[case for case in cases if not case.held_out],
        holdout=[case for case in cases if case.held_out],
        required=required,
        baseline_files=files,
    )


def _surface_and_files(run: Run, store: Store) -> tuple[Surface, dict[str, Blob]]:
    committed = set(list_paths(store.git, run.base_commit))
    surface = surface_of(run.settings, run.cases_files, store.git, run.base_commit, committed)
    blobs = store.read(run.base_commit, surface.files_among(committed))
    links = {path: "a link" for path, blob in blobs.items() if not blob.is_file}
    files = {path: blob for path, blob in blobs.items() if blob.is_file}
    return replace(surface, always_fixed={**surface.always_fixed, **links}), files
