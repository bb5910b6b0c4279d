"""What every part of a running run works with, assembled from its frozen configuration."""

from apps.experiments.models import Run
from apps.jobs.context import JobContext
from apps.repos.objects import Blob, changed_paths
from apps.search import Direction
from apps.trials.workspace import Workspace


class RunContext:
    def __init__(self, run: Run, job: JobContext) -> None:
        run.repository.require_present()
        self.run, self.job = run, job
        self.workspace = Workspace(run, job)
        self.store = self.workspace.store
        if not run.snapshot:  # a snapshot's store has had its commits from the start
            self.store.take(run.base_commit)
        self.surface, self.baseline_files = self.workspace.editable
        self.direction = Direction(run.settings.minimize)
        self.cases = self.workspace.cases
        self.search_cases = [case for case in self.cases if not case.held_out]

    def has_money(self) -> bool:
        limit = self.run.settings.budget.usd
        return limit is None or self.run.known_usd < limit

    def update_run(self, **fields: object) -> None:
        with self.job.transaction():
            for name, value in fields.items():
                setattr(self.run, name, value)
            self.run.save(update_fields=list(fields))

    def warn(self, warning: str, detail: str = "") -> None:
        """Once a run, whatever the detail."""
        if not any(each.startswith(warning) for each in self.run.warnings):
            with self.job.transaction():
                self.update_run(warnings=[*self.run.warnings, f"{warning} {detail}".strip()])
                self.job.log(f"warning: {self.run.warnings[-1]}")

    def editable_files(self, commit: str) -> dict[str, Blob]:
        """For a commit whose changes are all inside the surface."""
        changed = changed_paths(self.store.git, self.run.base_commit, commit)
        return self.store.read(commit, [*self.baseline_files, *changed])
