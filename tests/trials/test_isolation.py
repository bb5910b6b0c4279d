"""Isolation never gets weaker than what was trusted."""

from dataclasses import replace

import pytest

from apps.core.errors import InputError
from apps.experiments import services
from apps.experiments.models import Run
from apps.jobs import runner
from apps.jobs.context import JobContext
from apps.jobs.models import Job, Worker
from apps.jobs.services import submit
from apps.repos.trust import UntrustedError
from apps.sandbox import bubblewrap
from apps.shed import monthly
from apps.trials.remote.requirements import _sandbox_fault, requirements_of
from apps.trials.workspace import sandbox_of
from tests.needs import missing
from tests.projects import finish

UNISOLATED = "plain worktree, without isolation"


@pytest.fixture
def move(monkeypatch, tmp_path):
    """Moves Overgraft to a machine where bwrap fails, and back."""
    if obstacle := bubblewrap.obstacle():
        missing(obstacle)
    broken = tmp_path / "bin" / "bwrap"
    broken.parent.mkdir()
    monkeypatch.setenv("PATH", str(broken.parent), prepend=":")

    def move(*, has_bubblewrap):
        broken.write_text("#!/bin/sh\necho no user namespaces >&2; exit 1\n")
        broken.chmod(0o644 if has_bubblewrap else 0o755)
        bubblewrap.obstacle.cache_clear()
        _sandbox_fault.cache_clear()

    yield move
    move(has_bubblewrap=True)


def test_trust_given_under_bubblewrap_does_not_cover_a_plain_worktree(build, move):
    project = build(["add('w1')"], sandbox="auto")
    assert project.run().sandbox == "bubblewrap"
    move(has_bubblewrap=False)

    with pytest.raises(UntrustedError, match=UNISOLATED):
        project.start(grant_trust=False)
    job = submit(monthly.KIND, project.repository, title="Monthly", by="tester", inline=True)
    runner.run(JobContext(job))

    assert UNISOLATED in Job.objects.get(pk=job.pk).error
    assert Run.objects.count() == 1
    assert project.run().sandbox == "worktree"


def test_a_run_that_began_isolated_goes_on_nowhere_else(build, move):
    project = build(["add('w1')"], sandbox="auto")
    run = project.start()
    needs = replace(requirements_of(run, run.settings.evaluator), paths=[])
    move(has_bubblewrap=False)

    assert "no user namespaces" in needs.obstacle(Worker())
    with pytest.raises(InputError, match="no user namespaces"):
        sandbox_of(run)
    assert finish(run).trials_spent == 0


def test_a_run_that_fell_back_needs_that_trust_to_resume_anywhere(build, move):
    project = build(["add('w1')"], sandbox="auto")
    move(has_bubblewrap=False)
    run = project.start()
    project.repository.grants.filter(text__contains=UNISOLATED).delete()
    move(has_bubblewrap=True)

    run = finish(run)

    assert run.trials_spent == 0
    with pytest.raises(UntrustedError, match=UNISOLATED):
        services.resume(run, by="tester", inline=True)
