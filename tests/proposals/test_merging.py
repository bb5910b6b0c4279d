import pytest

from apps.core.errors import InputError, WorkError
from apps.proposals import plan, services
from apps.proposals.edits import edits_between
from apps.repos import confined

LINES = "".join(f"line {number}\n" for number in range(1, 21))
PROPOSED = LINES.replace("line 1\n", "better\n")


@pytest.fixture
def proposal(repository, checkout):
    base = checkout.commit({"SKILL.md": LINES, "old.md": "old\n"})
    checkout.git("checkout", "--quiet", "-b", "overgraft/run-1")
    tip = checkout.commit({"SKILL.md": PROPOSED, "old.md": None, "rules/new é.md": "new\n"})
    checkout.git("checkout", "--quiet", "main")
    details = {"base_commit": base, "base_branch": "main", "commit": tip, "branch": "overgraft/run-1"}
    edits = edits_between(repository.git, base, tip)
    return services.propose(repository, edits, source="test", title="A change", by="tester", **details)


def state_of(checkout):
    files = {path: path.read_bytes() for path in checkout.root.rglob("*.md")}
    return checkout.head, checkout.status, checkout.git("ls-files", "--stage"), files


def test_approval_fast_forwards_and_records_who(proposal, checkout):
    services.approve(proposal, "reviewer")

    assert (checkout.head, checkout.status, checkout.read("SKILL.md")) == (proposal.commit, [], PROPOSED)
    assert [str(event) for event in proposal.events.all()] == ["proposed by tester", "approved by reviewer"]
    with pytest.raises(InputError, match="already approved"):
        services.approve(proposal, "reviewer")


def test_later_commits_and_staged_unstaged_and_untracked_work_all_survive(proposal, checkout):
    def edited(text, *numbers):
        for number in numbers:
            text = text.replace(f"line {number}\n", f"mine {number}\n")
        return text

    mine = checkout.commit({"SKILL.md": edited(LINES, 8)})
    checkout.write({"SKILL.md": edited(LINES, 8, 14), "README.md": "staged\n"})
    checkout.git("add", ".")
    checkout.write({"SKILL.md": edited(LINES, 8, 14, 20), "scratch.txt": "untracked\n"})

    services.approve(proposal, "reviewer")

    assert checkout.git("log", "-1", "--format=%P").split() == [mine, proposal.commit]
    assert checkout.git("show", "HEAD:SKILL.md") + "\n" == edited(PROPOSED, 8)
    assert checkout.git("show", ":SKILL.md") + "\n" == edited(PROPOSED, 8, 14)
    assert checkout.read("SKILL.md") == edited(PROPOSED, 8, 14, 20)
    assert checkout.status == ["M  README.md", "MM SKILL.md", "?? scratch.txt"]


@pytest.mark.parametrize(
    ("action", "files", "words"),
    [
        (
            "commit",
            {"SKILL.md": LINES.replace("line 1\n", "mine\n")},
            "SKILL.md: a later commit changed the same lines",
        ),
        ("commit", {"SKILL.md": None}, "deleted or moved it"),
        (
            "write",
            {"SKILL.md": LINES.replace("line 1\n", "mine\n")},
            "SKILL.md: your uncommitted work changed",
        ),
        ("write", {"old.md": "still needed\n"}, "old.md: your uncommitted work changed it"),
        ("write", {"rules/new é.md": "mine\n"}, "also created it"),
        ("write", {".git/index.lock": ""}, "another git command"),
        ("write", {"rules": "a file where a folder must go"}, "nothing was changed"),
    ],
)
def test_a_conflict_is_explained_and_leaves_everything_as_it_was(proposal, checkout, action, files, words):
    getattr(checkout, action)(files)
    before = state_of(checkout)

    with pytest.raises(WorkError, match=words):
        services.approve(proposal, "reviewer")

    proposal.refresh_from_db()
    assert (state_of(checkout), proposal.state, proposal.intent) == (before, "pending", None)


def test_an_unrelated_branch_is_not_merged_into(proposal, checkout):
    checkout.git("checkout", "--quiet", "-b", "release", "HEAD~1")

    with pytest.raises(WorkError, match="measured on main, but the checkout is now on release"):
        services.approve(proposal, "reviewer")


def test_after_an_amend_the_abandoned_commit_does_not_return(proposal, checkout):
    checkout.git("commit", "--quiet", "--amend", "--message", "Reworded")

    services.approve(proposal, "reviewer")

    assert proposal.base_commit not in checkout.git("rev-list", "HEAD")
    assert checkout.read("SKILL.md") == PROPOSED


def test_a_checkout_with_crlf_conversion_keeps_it(proposal, checkout):
    checkout.git("config", "core.autocrlf", "true")
    checkout.write({"SKILL.md": None})
    checkout.git("checkout", "SKILL.md")

    services.approve(proposal, "reviewer")

    assert (checkout.read("SKILL.md"), checkout.status) == (PROPOSED.replace("\n", "\r\n"), [])


def test_undo_is_a_new_commit_and_the_proposal_can_be_approved_again(proposal, checkout):
    services.approve(proposal, "reviewer")
    later = checkout.commit({"README.md": "later\n"})

    services.undo(proposal, "reviewer")
    assert checkout.git("diff", "--name-only", proposal.base_commit, "HEAD") == "README.md"
    assert (checkout.git("rev-parse", "HEAD~1"), checkout.status) == (later, [])

    services.approve(proposal, "reviewer")
    assert checkout.read("SKILL.md") == PROPOSED


def test_a_write_that_fails_half_way_is_rolled_back(proposal, checkout, monkeypatch):
    before, real_write = state_of(checkout), confined.write_blob

    def failing(root, path, blob):
        if path.startswith("rules/"):
            raise OSError("No space left on device")
        real_write(root, path, blob)

    monkeypatch.setattr(confined, "write_blob", failing)
    with pytest.raises(WorkError, match="No space left"):
        services.approve(proposal, "reviewer")

    assert state_of(checkout) == before


def test_a_process_that_dies_half_way_is_finished_by_the_next(proposal, checkout, monkeypatch):
    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patched:
        patched.setattr(plan, "_stage", die)
        with pytest.raises(SystemExit):
            services.approve(proposal, "reviewer")

    services.finish_interrupted_decisions()

    proposal.refresh_from_db()
    assert (proposal.state, checkout.head, checkout.status) == ("approved", proposal.commit, [])


def test_a_branch_is_not_merged_into_itself(proposal, checkout):
    checkout.git("checkout", "--quiet", proposal.branch)

    with pytest.raises(WorkError, match="Switch to main"):
        services.approve(proposal, "reviewer")


def test_a_merge_that_was_reset_away_can_be_approved_again(proposal, checkout):
    services.approve(proposal, "reviewer")
    checkout.git("reset", "--quiet", "--hard", proposal.base_commit)

    services.approve(proposal, "reviewer")

    assert checkout.head == proposal.commit
