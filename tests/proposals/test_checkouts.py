"""Approval in checkouts with marks in the index, a sparse cone, filters and hard links."""

import shutil

import pytest

from apps.core.errors import InputError, WorkError
from apps.proposals import services
from apps.proposals.edits import Edit
from apps.repos.objects import Blob
from tests.needs import missing
from tests.proposals.runs import BETTER, LINES, propose_commit

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


@pytest.mark.parametrize(
    ("marks", "tag"),
    [
        (["--skip-worktree"], "S"),
        (["--assume-unchanged"], "h"),
        (["--skip-worktree", "--assume-unchanged"], "s"),
    ],
)
def test_a_marked_files_private_lines_stay_out_of_the_next_commit(repository, checkout, marks, tag):
    checkout.commit({"-my skill.md": LINES, "plain.md": LINES})
    for mark in marks:
        checkout.git("update-index", mark, "./-my skill.md")
    checkout.write({"-my skill.md": LINES + "private\n"})
    proposal = propose_commit(repository, {"-my skill.md": BETTER, "plain.md": BETTER})

    for decide, text in ((services.approve, BETTER), (services.undo, LINES)):
        decide(proposal, "reviewer")
        assert checkout.git("ls-files", "-v").splitlines() == [
            f"{tag} -my skill.md",
            "H README.md",
            "H plain.md",
        ]
        checkout.git("commit", "--all", "--allow-empty", "--message", "Mine")
        assert checkout.git("show", "HEAD:-my skill.md") + "\n" == text
        assert checkout.read("-my skill.md") == text + "private\n"


def test_an_intent_to_add_survives_approval_undo_and_a_refusal(repository, checkout):
    checkout.write({"mine.md": "mine\n"})
    checkout.git("add", "--intent-to-add", "mine.md")
    proposal = propose_commit(repository, {"README.md": "Better\n"})

    for decide in (services.approve, services.undo):
        decide(proposal, "reviewer")
        assert checkout.status == [" A mine.md"]
    with pytest.raises(WorkError, match="also created it"):
        services.approve(propose_commit(repository, {"mine.md": "theirs\n"}), "reviewer")
    assert checkout.status == [" A mine.md"]


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_file_outside_the_sparse_cone_changes_in_the_branch_alone(repository, checkout, index):
    checkout.commit({"far/SKILL.md": LINES, "near/a.md": "a\n"})
    checkout.git("sparse-checkout", "set", index, "near")
    proposal = propose_commit(repository, {"far/SKILL.md": BETTER})

    for decide, text in ((services.approve, BETTER), (services.undo, LINES)):
        decide(proposal, "reviewer")
        assert checkout.git("show", "HEAD:far/SKILL.md") + "\n" == text
        assert (checkout.status, (checkout.root / "far").exists()) == ([], False)
        assert "Outside the sparse checkout" in proposal.events.last().note


def test_a_branch_that_cannot_move_leaves_files_entries_and_marks_as_they_were(repository, checkout):
    checkout.commit({"a.md": LINES, "gone.md": "gone\n"})
    checkout.git("update-index", "--skip-worktree", "a.md", "gone.md")
    before = checkout.git("ls-files", "-v", "--stage")
    proposal = propose_commit(repository, {"a.md": BETTER, "gone.md": None})
    checkout.write({".git/refs/heads/main.lock": ""})

    with pytest.raises(WorkError, match="nothing was changed"):
        services.approve(proposal, "reviewer")

    assert checkout.git("ls-files", "-v", "--stage") == before
    assert (checkout.read("a.md"), checkout.read("gone.md")) == (LINES, "gone\n")


def test_a_new_file_does_not_replace_a_committed_one_outside_the_cone(repository, checkout):
    checkout.commit({"far/notes.md": LINES})
    checkout.git("sparse-checkout", "set", "near")
    edits = [Edit("far/notes.md", None, Blob(b"new\n"))]
    proposal = services.propose(repository, edits, source="test", title="New", by="tester")

    with pytest.raises(InputError, match=r"outside this sparse checkout.*sparse-checkout add far"):
        services.approve(proposal, "reviewer")

    assert checkout.status == []


@pytest.fixture
def pointers(checkout):
    """SKILL.md is in Git LFS. Gives the pointers to its text and to a better one."""
    if not shutil.which("git-lfs"):
        missing("Git LFS is not installed")
    checkout.git("lfs", "install", "--local", "--skip-repo")
    checkout.commit({".gitattributes": "SKILL.md filter=lfs -text\n"})
    commits = [checkout.commit({"SKILL.md": text}) for text in (BETTER, LINES)]
    return [checkout.git("show", f"{commit}:SKILL.md") + "\n" for commit in reversed(commits)]


def test_a_change_in_lfs_commits_a_pointer_and_checks_out_the_content(repository, checkout, pointers):
    proposal = propose_commit(repository, {"SKILL.md": pointers[1]})

    for decide, pointer, text in (
        (services.approve, pointers[1], BETTER),
        (services.undo, pointers[0], LINES),
    ):
        decide(proposal, "reviewer")
        assert checkout.git("show", "HEAD:SKILL.md") + "\n" == pointer
        assert (checkout.read("SKILL.md"), checkout.status) == (text, [])


@pytest.mark.parametrize("kind", ["an edited pointer", "bare content", "no smudging"])
def test_lfs_content_is_never_replaced_by_a_pointer_or_committed_bare(repository, checkout, pointers, kind):
    proposed = {"an edited pointer": pointers[0] + "Be brief.\n", "bare content": BETTER}.get(
        kind, pointers[1]
    )
    if kind == "no smudging":
        checkout.git("lfs", "install", "--local", "--skip-repo", "--skip-smudge", "--force")
    proposal = propose_commit(repository, {"SKILL.md": proposed})

    with pytest.raises(WorkError, match=r"“lfs”|Git LFS"):
        services.approve(proposal, "reviewer")

    assert (checkout.head, checkout.read("SKILL.md")) == (proposal.base_commit, LINES)


def test_a_pointer_that_was_never_pulled_is_not_written_to(repository, checkout, pointers):
    checkout.write({"SKILL.md": pointers[0]})
    edits = [Edit("SKILL.md", Blob(pointers[0].encode()), Blob(f"{pointers[0]}Be brief.\n".encode()))]

    with pytest.raises(InputError, match="Git LFS pointer"):
        services.approve(
            services.propose(repository, edits, source="test", title="x", by="tester"), "reviewer"
        )

    assert checkout.read("SKILL.md") == pointers[0]


def test_another_filter_is_run_as_git_would_run_it(repository, checkout):
    checkout.git("config", "filter.rot.clean", ROT13)
    checkout.git("config", "filter.rot.smudge", ROT13)
    checkout.commit({".gitattributes": "a.md filter=rot\n", "a.md": "one\n"})

    services.approve(propose_commit(repository, {"a.md": "gjb\n"}), "reviewer")

    assert (checkout.read("a.md"), checkout.status) == ("two\n", [])


def test_what_a_clean_filter_strips_stays_in_the_file_and_out_of_the_commit(repository, checkout):
    checkout.git("config", "filter.strip.clean", "sed /private/d")
    checkout.commit({".gitattributes": "a.md filter=strip\n", "a.md": LINES + "private\n"})

    with pytest.raises(WorkError, match="filter “strip”"):
        services.approve(propose_commit(repository, {"a.md": "private too\n" + LINES}), "reviewer")
    services.approve(propose_commit(repository, {"a.md": BETTER}), "reviewer")

    assert (checkout.read("a.md"), checkout.status) == (BETTER + "private\n", [])


def test_both_names_of_a_hard_link_see_an_approval_and_its_undo(repository, checkout, tmp_path):
    (tmp_path / "twin.md").hardlink_to(checkout.root / "README.md")
    proposal = propose_commit(repository, {"README.md": "B\n"})

    for decide, text in ((services.approve, "B\n"), (services.undo, "# Project\n")):
        decide(proposal, "reviewer")
        assert ((tmp_path / "twin.md").read_text(), checkout.status) == (text, [])
