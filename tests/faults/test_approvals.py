"""An approval that is cut off, at points that need no second process."""

from pathlib import Path

import pytest

from apps.core.errors import WorkError
from apps.proposals import plan, services
from apps.proposals.edits import Edit, edits_between
from apps.repos.git import Git
from apps.repos.objects import EXECUTABLE, Blob, write_commit
from tests.proposals.runs import BETTER, LINES, propose_commit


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


def test_a_commit_of_everything_just_after_the_branch_has_moved_keeps_the_change(
    proposal, checkout, monkeypatch
):
    real_run = Git.run

    def die_after_the_move(git, *arguments, **options):
        output = real_run(git, *arguments, **options)
        if arguments[0] == "update-ref":
            raise SystemExit
        return output

    with monkeypatch.context() as patched, pytest.raises(SystemExit):  # noqa: PT012
        patched.setattr(Git, "run", die_after_the_move)
        services.approve(proposal, "reviewer")
    checkout.git("commit", "--all", "--allow-empty", "--message", "Mine")

    assert (after_the_scheduler(proposal), checkout.git("show", "HEAD:README.md")) == ("approved", "Better")


@pytest.mark.parametrize("step", ["_write", "_stage"])
def test_a_commit_before_the_branch_has_moved_is_reported_and_approval_works_again(
    proposal, checkout, admin_client, step
):
    approve_until(proposal, plan, step)
    checkout.git("commit", "--all", "--allow-empty", "--message", "Mine")

    assert (after_the_scheduler(proposal), checkout.status) == ("pending", [])
    assert "The approval was cut off" in admin_client.get(proposal.get_absolute_url()).text
    services.approve(proposal, "reviewer")
    assert (checkout.git("diff", proposal.commit), checkout.status) == ("", [])


def test_a_moved_branch_whose_change_was_committed_away_is_not_called_approved(proposal, checkout):
    approve_until(proposal, services, "carry_out")
    checkout.git("update-ref", "HEAD", proposal.commit)
    checkout.git("commit", "--all", "--message", "Mine")

    assert after_the_scheduler(proposal) == "pending"
    services.approve(proposal, "reviewer")
    assert (checkout.git("diff", proposal.commit), checkout.status) == ("", [])


def test_approving_again_finishes_it_and_keeps_what_was_staged_since(repository, checkout):
    checkout.commit({"a.md": LINES})
    proposal = propose_commit(repository, {"a.md": BETTER})
    approve_until(proposal, plan, "_write")
    checkout.write({"a.md": LINES + "mine\n"})
    checkout.git("add", "a.md")

    services.approve(proposal, "reviewer")

    assert (proposal.state, checkout.head, checkout.status) == ("approved", proposal.commit, ["M  a.md"])
    assert checkout.read("a.md") == BETTER + "mine\n"


def test_files_that_could_not_all_be_written_are_taken_back_and_not_called_approved(repository, checkout):
    edits = [Edit(path, None, Blob(b"new\n")) for path in ("a.md", "b.md")]
    proposal = services.propose(repository, edits, source="test", title="Two files", by="tester")
    approve_until(proposal, plan, "_write")
    checkout.write({"a.md": "new\n", "b.md": "mine\n"})

    assert (after_the_scheduler(proposal), checkout.status) == ("pending", ["?? b.md"])
    assert str(proposal.events.last()) == "interrupted by reviewer"
