"""Drives a Meter by hand, as the search does."""

from contextlib import contextmanager
from dataclasses import dataclass

from apps.experiments.engine.bench import Bench, set_up
from apps.experiments.engine.meter import Meter
from apps.experiments.models import Experiment, Run
from apps.experiments.proposers.base import Brief
from apps.jobs.context import JobContext
from apps.repos.objects import Blob
from apps.trials.trial import Order


@dataclass
class Rig:
    bench: Bench
    meter: Meter

    @property
    def run(self):
        return Run.objects.get(pk=self.bench.run.pk)

    def subject(self, number=0, skill=None):
        run = self.bench.run
        if known := run.experiments.filter(number=number).first():
            return known
        commit = run.base_commit
        if skill is not None:
            commit = self.bench.store.commit(commit, {"SKILL.md": Blob(skill.encode())}, f"Number {number}")
        return Experiment.objects.create(run=run, number=number, commit=commit, description="A subject")

    def measure(self, *subjects, turns=(0,), purpose="search", reserve=0):
        orders = [
            Order(subject, case, turn)
            for subject in subjects or [self.subject()]
            for turn in turns
            for case in self.bench.search
        ]
        return self.meter.run(orders, purpose, doing="Measuring", reserve=reserve)

    def ideas(self, count):
        commit, files = self.bench.run.base_commit, self.bench.baseline_files
        return self.meter.drafts.ideas(
            [Brief("", number, 1, commit, files, [], [], mode="draft") for number in range(1, count + 1)]
        )


@contextmanager
def rigged(run, *, noisy=True):
    run.noisy = noisy
    run.save(update_fields=["noisy"])
    job = JobContext(run.job)
    with job.heartbeat():
        bench = set_up(run, job)
        yield Rig(bench, Meter(bench))
