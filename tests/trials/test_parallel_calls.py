"""Calls in several slots of one process. test_workers.py has the real workers."""

import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from apps.experiments.engine.proposer_calls import ProposerAnswer
from apps.experiments.proposers.base import Idea
from apps.jobs import leases, runner, services
from apps.jobs.context import Released, Stopped
from apps.jobs.models import Job, Queue, Worker
from apps.jobs.presence import this_folder
from apps.repos.git import Git
from apps.repos.objects import Blob, list_paths
from apps.search.backend import BudgetSpentError
from apps.targets.schema import Target
from apps.trials.batching import evaluator_limit
from apps.trials.models import RemoteCall
from apps.trials.remote import dispatch, packs
from apps.trials.remote.messages import decode, encode
from apps.trials.remote.requirements import Requirements, requirements_of
from apps.trials.store import Store
from tests.projects import PYTHON, word_cases
from tests.serving import wait_until
from tests.trials.rig import rigged

COIN = "import random; score = lambda case: random.Random(case['seed']).random()"


def meeting(folder, count):
    """Code that goes on only when `count` copies of it are running."""
    folder.mkdir()
    return (
        f"import time; open({str(folder)!r} + '/' + str(os.getpid()), 'w').close()\n"
        f"while len(os.listdir({str(folder)!r})) < {count}: time.sleep(0.01)\n"
    )


def claimed(run):
    run.job = leases.claim(run.job.pk)
    return run


@pytest.fixture
def absent_worker(transactional_db, monkeypatch):
    """It has two slots, and never takes a call."""
    monkeypatch.setattr(services, "_wake", lambda job: True)
    later = timezone.now() + timedelta(hours=1)
    return Worker.objects.create(
        name="w 1", folder=this_folder(), queues=Queue.values, slots=2, seen_at=later
    )


def test_calls_run_side_by_side_and_give_the_same_scores_as_one_at_a_time(build, tmp_path):
    project = build(custom=COIN + "\nif 'meet' in skill: exec(open('meet.py').read())", cases=word_cases(6))
    project.commit({"meet.py": meeting(tmp_path / "met", 3)})
    scores = []
    for concurrency, skill in ((1, "alone"), (3, "meet")):
        project.configure(evaluator={"command": [*PYTHON, "evals/score.py"], "concurrency": concurrency})
        with rigged(project.start()) as rig:
            rig.measure(candidate := rig.candidate(skill))
        scores.append({case: score for case, [score] in rig.scores(candidate).items()})

    assert scores[0] == scores[1]
    assert len(set(scores[0].values())) == 6
    assert (RemoteCall.objects.count(), Job.with_parts.count()) == (0, 2)


def test_dollars_are_not_overspent_by_parallel_calls(build):
    priced = "extras = lambda case: {'cost_usd': 0.1}"
    settings = {"evaluator": {"concurrency": 4, "batch_size": 2}, "budget": {"usd": 0.7}}
    project = build(custom=priced, cases=word_cases(20), **settings)
    with rigged(project.start()) as rig, pytest.raises(BudgetSpentError):
        rig.measure()

    assert (rig.run.cost_usd, rig.run.trials_spent, len(project.spied("trials"))) == (0.7, 7, 7)


def test_stop_reaches_every_call_and_their_trials_stay_counted(build):
    project = build(custom="import time; time.sleep(600)", evaluator={"concurrency": 2})
    with rigged(project.start()) as rig:

        def stop_when_both_run():
            wait_until(lambda: len(project.spied("trials")) == 4)
            rig.backend.job.signal_stop()

        threading.Thread(target=stop_when_both_run).start()
        with pytest.raises(Stopped):
            rig.measure()

    assert (rig.run.trials_spent, Job.with_parts.count(), rig.run.trials.count()) == (4, 1, 0)


def test_the_coordinator_makes_the_calls_that_no_worker_takes(build, absent_worker, monkeypatch):
    monkeypatch.setattr(dispatch, "GRACE_SECONDS", 0.05)
    with rigged(claimed(build(evaluator={"concurrency": 2}).start(inline=False))) as rig:
        rig.measure()
        assert len(rig.scores()) == rig.run.trials_spent == 4


def test_a_new_coordinator_books_answered_calls_and_refunds_unclaimed_ones(build, absent_worker, monkeypatch):
    def die(self):
        raise Released

    project = build(evaluator={"concurrency": 2})
    run = claimed(project.start(inline=False))
    with monkeypatch.context() as patched, rigged(run) as rig:
        patched.setattr(dispatch.Dispatcher, "wait", die)
        with pytest.raises(Released):
            rig.measure()
    assert Job.objects.count() == 1
    answered = RemoteCall.objects.first().part_id
    runner.work(answered)
    runner.work(answered)

    absent_worker.delete()
    with rigged(run) as rig:
        assert (rig.run.trials_spent, rig.run.trials.count()) == (2, 2)
        rig.measure()

    assert len(project.spied("trials")) == rig.run.trials_spent == rig.run.trials.count() == 4


def test_a_call_that_loses_its_worker_is_counted_and_ordered_again(build, absent_worker, monkeypatch):
    lost = []

    def claim_and_vanish(job):
        if job.parent_id and not lost:
            lost.append(leases.claim(job.pk))
            Job.with_parts.filter(pk=job.pk).update(lease_until=timezone.now() - timedelta(seconds=1))
        return True

    monkeypatch.setattr(services, "_wake", claim_and_vanish)
    monkeypatch.setattr(dispatch, "GRACE_SECONDS", 0.05)
    with rigged(claimed(build(evaluator={"concurrency": 2}).start(inline=False))) as rig:
        rig.measure()
        assert len(rig.scores()) == 4

    assert (rig.run.trials_spent, rig.run.trials.count(), leases.renew(lost[0])) == (6, 4, False)


def test_drafts_are_made_side_by_side_in_order_and_are_not_paid_for_again(build, tmp_path):
    steps = [meeting(tmp_path / "met", 3) + "add('w' + str(brief['experiment']))"] * 3
    project = build(steps, proposer={"command": [*PYTHON, "tools/propose.py"], "concurrency": 3})
    run = project.start()
    for _ in range(2):  # as if the first coordinator died before it stored the experiments
        with rigged(run) as rig:
            ideas = rig.ideas(3)
        assert [idea.changes["SKILL.md"].content.split()[-1] for idea in ideas] == [b"w1", b"w2", b"w3"]

    assert len(project.spied("briefs")) == 3


def test_a_draft_that_was_finished_before_stop_is_charged_once(build, tmp_path):
    go_on = tmp_path / "go-on"
    paid = """add('w1'); print('{"cost_usd": 0.5}')"""
    project = build([paid, f"import time\nwhile not os.path.exists({str(go_on)!r}): time.sleep(0.01)"])
    run = project.start()
    with rigged(run) as rig:

        def stop_at_the_second():
            wait_until(lambda: len(project.spied("briefs")) == 2)
            rig.backend.job.signal_stop()
            connection.close()

        threading.Thread(target=stop_at_the_second).start()
        with pytest.raises(Stopped):
            rig.ideas(2)
    assert rig.run.cost_usd == 0.5

    go_on.touch()
    Job.objects.update(stops=0)
    with rigged(run) as rig:
        assert rig.ideas(2)[0].cost_usd == 0.5  # for the caller to charge
    assert (rig.run.cost_usd, [brief["experiment"] for brief in project.spied("briefs")]) == (0, [1, 2, 2])


def test_a_commit_reaches_another_folder_whole_without_the_repository(build, tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "PIECE_BYTES", 500)
    project = build()
    project.commit({"notes.txt": "a second commit, whose parent must stay behind"})
    changes = {"notes.txt": None, "new/deep/tab\tname": Blob(b"\0\xff"), "evals/score.py": Blob(b"x")}
    far = Store(tmp_path / "far", Git(tmp_path / "nowhere"))
    with rigged(project.start()) as rig:
        run, near = rig.backend.run, rig.backend.store
        commit = near.commit(rig.candidate("w1").commit, changes, "A grandchild")
        packs.ship(run, near, commit)

    packs.receive(run, far, commit)

    paths = list_paths(near.git, commit)
    assert far.read(commit, paths) == near.read(commit, paths)
    assert far.missing(project.git("rev-parse", "HEAD~"))


def test_a_worker_leaves_calls_whose_variables_or_mounts_it_lacks(build, monkeypatch):
    worker = Worker(folder=this_folder(), queues=[Queue.CALLS], slots=1)
    project = build(env=["GRADER_TOKEN", "NEVER_SET"])
    monkeypatch.setenv("GRADER_TOKEN", "a-secret-value")
    run = project.start()
    needs = requirements_of(run, run.settings.evaluator)
    assert (needs.obstacle(worker), "a-secret-value" in encode(Requirements, needs)) == (None, False)

    monkeypatch.delenv("GRADER_TOKEN")
    assert needs.obstacle(worker) == "it lacks the variable GRADER_TOKEN"

    project.configure(mounts=["tools"])
    run = project.start()
    needs = requirements_of(run, run.settings.evaluator)
    assert "mounts files from the repository" in needs.obstacle(worker)
    assert needs.obstacle(Worker(folder=this_folder(), queues=Queue.values)) is None


@pytest.mark.parametrize(
    ("evaluator", "cases", "sandbox", "limit"),
    [
        ({"command": ["x"]}, "c.csv", "bubblewrap", None),
        ({"command": ["x"]}, "c.csv", "worktree", 1),
        ({"command": ["x"], "concurrency": 8}, "c.csv", "worktree", 8),
        ({"command": ["x"]}, None, "bubblewrap", 1),
        ({"model": "local:a/b", "instructions": "a.md", "concurrency": 8}, "c.csv", "", 1),
        ({"model": "openai:m", "instructions": "a.md", "concurrency": 8}, "c.csv", "", 1),
        ({"model": "openai:m", "instructions": "a.md"}, "c.csv", "", None),
    ],
)
def test_workers_take_only_what_is_safe_side_by_side_unless_told(evaluator, cases, sandbox, limit):
    assert evaluator_limit(Target(evaluator=evaluator, cases=cases), sandbox, inline=False) == limit


@given(st.dictionaries(st.binary(), st.none() | st.builds(Blob, st.binary()), max_size=3), st.text())
def test_an_idea_survives_the_database_whatever_its_bytes(files, text):
    changes = {name.decode(errors="surrogateescape"): blob for name, blob in files.items()}
    draft = ProposerAnswer(Idea("command", changes, text, keys=[text], cost_usd=None))

    stored = encode(ProposerAnswer, draft)

    assert (decode(ProposerAnswer, stored), stored.isascii(), "\0" in stored) == (draft, True, False)
