"""Which changes the walk finds, and which of them it would run."""

import pytest

from apps.repos.git import Git
from apps.tasks.history import History
from apps.tasks.patch import Patch
from apps.tasks.reasons import Reason
from apps.tasks.screening import Screen, is_too_large


def work(name, value=1):
    return {
        f"{name}.py": f"VALUE = {value}\n",
        f"tests/test_{name}.py": f"def test_{name}(): assert {value}\n",
    }


def walk(checkout):
    """Each change's subject, with the reason not to run it, or None."""
    git = Git(checkout.root)
    history = History(git, checkout.head)
    screen, found = Screen(history), {}
    for change in history.changes(lambda whole: is_too_large(Patch(git, whole))):
        objection = screen.objection(Patch(git, change))
        found[change.commit.subject] = objection and objection.reason
    return found


def merge(checkout, branch, into="main"):
    checkout.git("checkout", "-q", into)
    checkout.git("merge", "-q", "--no-ff", "-m", f"Merge {branch}", branch)


def test_linear_history_is_walked_from_the_newest(checkout):
    checkout.commit(work("a"), "Both")
    checkout.commit({"a.py": "VALUE = 2\n"}, "Only code")
    checkout.commit({"tests/test_a.py": "", "docs/conf.py": "x = 1\n"}, "Only tests")

    assert list(walk(checkout).items()) == [
        ("Only tests", Reason.NO_CODE),
        ("Only code", Reason.NO_TESTS),
        ("Both", None),
    ]


def test_a_topic_branch_is_one_change_even_after_it_caught_up(checkout):
    checkout.git("checkout", "-qb", "topic")
    checkout.commit({"tests/test_a.py": "def test_a(): pass\n"}, "Test first")
    checkout.git("checkout", "-q", "main")
    checkout.commit({"README.md": "More\n"}, "Meanwhile")
    merge(checkout, "main", into="topic")
    checkout.commit({"a.py": "A = 1\n"}, "Then code")
    merge(checkout, "topic")

    assert walk(checkout) == {"Merge topic": None, "Meanwhile": Reason.NO_CODE}


def test_the_merge_of_a_long_lived_branch_is_opened(checkout):
    checkout.git("checkout", "-qb", "stable")
    checkout.commit(work("a"), "Squashed (#1)")
    checkout.git("checkout", "-qb", "topic")
    checkout.commit(work("b"), "Work")
    merge(checkout, "topic", into="stable")
    merge(checkout, "stable")

    assert walk(checkout) == {"Merge topic": None, "Squashed (#1)": None}


def test_a_branch_that_is_too_large_gives_its_commits(checkout):
    checkout.git("checkout", "-qb", "topic")
    checkout.commit({**work("a"), **{f"m{number}.py": "A = 1\n" for number in range(11)}}, "Many files")
    checkout.commit({**work("b"), "b.py": "B = 1\n" * 501}, "Many lines")
    checkout.commit(work("c"), "Small")
    merge(checkout, "topic")

    assert walk(checkout) == {"Small": None, "Many lines": Reason.SWEEPING, "Many files": Reason.SWEEPING}


@pytest.mark.parametrize(
    "message", ["Undo\n\nThis reverts commit {commit}.", 'Revert "Feature (#3)" (#4)', "revert: Feature"]
)
def test_a_revert_and_what_it_names_are_left_out(checkout, message):
    commit = checkout.commit(work("a"), "Feature (#3)")
    checkout.commit(work("b"), "Other")
    checkout.commit(work("a", 2), message.format(commit=commit))

    assert list(walk(checkout).values()) == [Reason.REVERT, None, Reason.REVERTED]


def test_a_subject_that_only_starts_with_the_word_is_no_revert(checkout):
    checkout.commit(work("a"), "Revert to USD when no currency is set")

    assert list(walk(checkout).values()) == [None]


def test_a_change_whose_tests_read_a_file_that_grading_would_not_bring_is_left_out(checkout):
    reading = {"tests/test_a.py": "open('samples/doc.json')\n", "samples/doc.json": "{}"}
    checkout.commit({**work("a"), **reading})

    assert list(walk(checkout).values()) == [Reason.STRAY_DATA]


def test_a_revert_is_known_by_its_content(checkout):
    checkout.commit(work("a"), "Start")
    checkout.commit(work("a", 2), "Try two")
    checkout.commit(work("a"), "That was a mistake")

    assert list(walk(checkout).values()) == [Reason.REVERT, Reason.REVERTED, None]


def test_a_branch_that_undoes_one_of_its_own_commits_is_kept(checkout):
    checkout.git("checkout", "-qb", "topic")
    checkout.commit(work("a"), "Feature")
    checkout.commit(work("b"), "Detour")
    checkout.git("revert", "--no-edit", "HEAD")
    merge(checkout, "topic")

    assert walk(checkout) == {"Merge topic": None}


@pytest.mark.parametrize(
    ("path", "before", "after", "reason"),
    [
        ("a.py", "f( 'a' )\n", '"""Docs."""\nf(\n    "a",  # why\n)\n', Reason.FORMATTING),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", None),
        ("a.js", "f( 'a' )\n", '/* why */\nf(\n  "a",\n);\n', Reason.FORMATTING),
        ("a.js", "f('a b')\n", "f('a  b')\n", None),
        ("a.go", "x := a + b*c\n", "x := (a + b) * c\n", None),
        ("a.c", "x = 1;\r\n", "x = 1;\n", Reason.FORMATTING),
    ],
)
def test_formatting_is_told_from_a_change_of_meaning(checkout, path, before, after, reason):
    checkout.commit({path: before})
    checkout.commit({path: after, "tests/test_a.py": ""}, "It")

    assert walk(checkout)["It"] == reason


def test_dependency_bumps_are_left_out(checkout):
    checkout.commit({"uv.lock": "1", "tests/test_a.py": ""}, "Update the lock")
    checkout.commit({"uv.lock": "2", **work("a")}, "Bump x from 1 to 2")
    checkout.commit({"pyproject.toml": "", **work("b")}, "A feature with a new version")

    assert list(walk(checkout).values()) == [None, Reason.DEPENDENCIES, Reason.DEPENDENCIES]


def test_odd_names_binary_files_and_the_users_diff_settings_do_no_harm(checkout):
    checkout.git("config", "diff.external", "false")
    checkout.git("config", "color.ui", "always")
    checkout.commit({"ü :x.py": "A = 1\n", "logo.png": b"\0\xff"})
    checkout.commit({"ü :x.py": b"A = '\xe9'\n", "logo.png": b"\0\xfe", "tests/test_a.py": ""}, "It")

    assert walk(checkout)["It"] is None
