"""Drives a run's trials and proposer by hand, as the search does."""

from contextlib import contextmanager
from dataclasses import dataclass

from apps.experiments.engine.backend import RunBackend
from apps.experiments.models import Run
from apps.experiments.proposers.base import Brief
from apps.jobs.context import JobContext
from apps.repos.objects import Blob


@dataclass
class Rig:
    backend: RunBackend

    @property
    def run(self):
        return Run.objects.get(pk=self.backend.run.pk)

    def candidate(self, skill=None):
        """The baseline, or a new commit on it."""
        backend = self.backend
        node = backend.nodes[0]
        if skill is not None:
            node = backend.add(node, {"SKILL.md": Blob(skill.encode())}, "A candidate")
        return backend.rows[node]

    def measure(self, *candidates, repeats=1, purpose="search", reserve=0):
        """Asks for the trials that are missing, and gives the crashes."""
        trials, wanted = self.backend.trials, []
        for candidate in candidates or [self.candidate()]:
            made = trials.scores(candidate.commit, purpose)
            for case in self.backend.search_cases:
                wanted += [(candidate, case)] * (repeats - len(made.get(case.id, ())))
        return trials.measure(wanted, purpose, doing="Measuring", reserve=reserve)

    def scores(self, candidate=None, purpose="search"):
        return self.backend.trials.scores((candidate or self.candidate()).commit, purpose)

    def ideas(self, count):
        commit, files = self.backend.run.base_commit, self.backend.baseline_files
        return self.backend.proposer.ideas(
            [Brief("", number, 1, commit, files, [], [], mode="draft") for number in range(1, count + 1)]
        )


@contextmanager
def rigged(run, *, noisy=True):
    run.noisy = noisy
    run.save(update_fields=["noisy"])
    job = JobContext(run.job)
    with job.heartbeat():
        yield Rig(RunBackend(run, job))
