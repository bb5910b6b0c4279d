"""An approval that is cut off, at points that need no second process."""

from pathlib import Path

import pytest

from apps.core.errors import WorkError
from apps.proposals import plan, services
from apps.proposals.edits import edits_between
from apps.repos.objects import EXECUTABLE, Blob, write_commit


@pytest.fixture
def proposal(repository, checkout):
    base, git = checkout.head, repository.git
    changes = {"README.md": Blob(b"Better\n"), "run.sh": Blob(b"true\n", EXECUTABLE)}
    tip = write_commit(git, [base], changes, message="Improve", time=1)
    details = {"base_commit": base, "base_branch": "main", "commit": tip, "branch": "overgraft/run-1"}
    edits = edits_between(git, base, tip)
    return services.propose(repository, edits, source="test", title="A change", by="tester", **details)


def approve_until(proposal, owner, name):
    def die(*_):
        raise SystemExit

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(owner, name, die)
        with pytest.raises(SystemExit):
            services.approve(proposal, "reviewer")


def after_the_scheduler(proposal):
    services.finish_interrupted_decisions()
    proposal.refresh_from_db()
    return proposal.state


def test_a_file_that_lacks_only_its_mode_gets_it(proposal, checkout):
    approve_until(proposal, Path, "chmod")

    assert (after_the_scheduler(proposal), checkout.status) == ("approved", [])


def test_an_approval_that_had_not_begun_is_dropped_when_the_owner_has_moved_on(proposal, checkout):
    approve_until(proposal, services, "carry_out")
    checkout.write({"README.md": "Mine\n"})

    assert (after_the_scheduler(proposal), proposal.intent) == ("pending", None)
    assert (checkout.head, checkout.read("README.md")) == (proposal.base_commit, "Mine\n")


def test_the_scheduler_waits_for_neither_a_live_approval_nor_a_locked_index(proposal, checkout):
    approve_until(proposal, plan, "_stage")

    with proposal.repository.lock():
        assert after_the_scheduler(proposal) == "pending"
    checkout.write({".git/index.lock": ""})
    assert after_the_scheduler(proposal) == "pending"
    checkout.write({".git/index.lock": None})
    assert (after_the_scheduler(proposal), checkout.status) == ("approved", [])


def test_an_approval_that_cannot_be_rolled_back_says_so_and_is_finished_later(
    proposal, checkout, monkeypatch
):
    def fill_the_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(plan, "_write", fill_the_disk)
        with pytest.raises(WorkError, match=r"only partly written.*No space left"):
            services.approve(proposal, "reviewer")

    assert (after_the_scheduler(proposal), checkout.head, checkout.status) == (
        "approved",
        proposal.commit,
        [],
    )
