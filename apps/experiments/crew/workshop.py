"""A run's evaluator and proposer, built from its row and Overgraft's own copy of the commits."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from apps.experiments.models import Run
from apps.experiments.proposers.base import Proposer
from apps.experiments.proposers.choice import choose_proposer
from apps.experiments.proposers.prune import Prune
from apps.experiments.records import cases_of
from apps.providers.model import Watcher
from apps.repos.git import Git
from apps.repos.objects import Blob, list_paths
from apps.sandbox.call import Sandbox
from apps.sandbox.choice import choose_sandbox
from apps.targets.boundaries import surface_of
from apps.targets.surface import Surface
from apps.trials.old_base import Evaluator
from apps.trials.old_choice import choose_evaluator
from apps.trials.store import Store
from apps.trials.workspace import Commands


def sandbox_of(run: Run) -> Sandbox:
    """By its recorded name: a run that began isolated must not resume without isolation."""
    return choose_sandbox(run.sandbox or "worktree", run.settings.image)


class Workshop:
    def __init__(self, run: Run, sandbox: Sandbox, watcher: Watcher) -> None:
        root = Path(run.repository.path)  # which a worker on another machine does not have
        self.run, self.cases = run, cases_of(run)
        self.store = Store(run.work_folder, Git(root))
        self._commands = Commands(
            run.settings,
            self.store,
            sandbox,
            root,
            run.base_commit,
            watcher,
            run.other_commit,
            run.cases_files,
        )

    def evaluator(self) -> Evaluator:
        return choose_evaluator(self._commands, self.cases)

    def proposer(self) -> Proposer:
        return choose_proposer(self._commands, Prune(*self.editable))

    @cached_property
    def editable(self) -> tuple[Surface, dict[str, Blob]]:
        """What may change, and those files as the baseline has them."""
        run, store = self.run, self.store
        committed = set(list_paths(store.git, run.base_commit))
        surface = surface_of(run.settings, run.cases_files, store.git, run.base_commit, committed)
        blobs = store.read(run.base_commit, surface.files_among(committed))
        links = {path: "a link" for path, blob in blobs.items() if not blob.is_file}
        files = {path: blob for path, blob in blobs.items() if blob.is_file}
        return replace(surface, always_fixed={**surface.always_fixed, **links}), files
