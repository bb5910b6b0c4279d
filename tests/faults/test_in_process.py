"""Crashes that need no second process: the work is cut off by raising at that point."""

import shutil
from contextlib import contextmanager

import pytest
from django.db import connection

from apps.experiments.models import Run
from apps.jobs import leases, runner
from apps.jobs.context import JobContext, Released
from apps.jobs.models import Job
from apps.trials.trial import Evaluator
from apps.trials.types import TrialRequest
from apps.trials.workspace import Workspace
from tests.projects import PYTHON, Project, word_cases
from tests.trials.rig import rigged

pytestmark = pytest.mark.django_db(transaction=True)

PAID = """; print('{"cost_usd": 0.5}')"""
DRAFTS = [step + PAID for step in ("add('w1')", "add('w2 w3')", "add('idle')")]


def stored(run):
    experiments = run.experiments.values_list("status", "ledger_id", "owes_row")
    answers = run.remote_calls.exclude(answer="").count()
    return (
        list(experiments),
        run.trials.count(),
        answers,
        Run.objects.values_list("phase", "branch").get(pk=run.pk),
    )


class Mortal(JobContext):
    """Dies as soon as it has stored anything."""

    @contextmanager
    def transaction(self):
        run = Run.objects.get(job=self.job)
        before = stored(run)
        with super().transaction():
            yield
        if not connection.in_atomic_block and stored(run) != before:
            raise Released


def result(project, run):
    run = Run.objects.get(pk=run.pk)
    experiments = list(run.experiments.values_list("number", "status", "score", "explanation"))
    calls = [len(project.spied(name)) for name in ("trials", "briefs")]
    return run.job.state, run.verdict, experiments, project.statuses, calls, run.known_usd


def test_a_tree_search_cut_off_after_every_step_ends_as_an_unbroken_one(tmp_path):
    proposer = {"command": [*PYTHON, "tools/propose.py"], "concurrency": 3}
    settings = {"cases": word_cases(8), "holdout": 0.25, "strategy": "tree", "proposer": proposer}
    steady, broken = (Project.build(tmp_path / name, DRAFTS, **settings) for name in ("steady", "broken"))
    run, deaths = broken.start(), 0

    job = run.job
    while job:
        runner.run(Mortal(job))
        job, deaths = leases.claim(job.pk), deaths + 1

    assert deaths > 12
    assert result(broken, run) == result(steady, steady.run())


def test_only_deaths_with_no_work_between_them_count_against_a_run(tmp_path):
    run = Project.build(tmp_path).start()
    Job.objects.update(lost_leases=leases.MOST_LOST_LEASES - 1)

    runner.run(JobContext(Job.objects.get()))

    assert Job.objects.values_list("state", "lost_leases").get(pk=run.job_id) == ("done", 0)


def test_a_slot_evaluates_on_a_machine_that_has_no_such_repository(tmp_path):
    project = Project.build(tmp_path)
    with rigged(project.start()) as rig:
        run, case = rig.run, rig.backend.cases[0]
        shutil.rmtree(project.root)

        evaluator = Evaluator(Workspace(run, rig.backend.job))

        assert evaluator.run([TrialRequest(run.base_commit, case, 1)]).results[0].score == 1
