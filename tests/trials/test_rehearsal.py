"""A fault of the surroundings is found before any spend. A check that waits for the work has none."""

import json
import os
import sys
from pathlib import Path

import pytest

from apps.cases.grading import GradingError, Observation
from apps.experiments.rehearsals import rehearse_targets
from apps.repos import registry
from apps.trials.check_command import check_mark
from apps.trials.rehearsal import RehearsalError, rehearse
from apps.trials.subjects.staging import staged
from overgraft.output import StepNotes
from tests.trials.stages import project_for, workspace_for, workspace_of

UNITTEST = "python3 -m unittest discover -s tests"
TESTS = {
    "tests/test_calc.py": "import calc, unittest\nclass Test(unittest.TestCase):\n    def test(self): pass\n"
}
pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def rehearsed(folder, check, files, task="Mend calc", **config):
    return rehearse(workspace_for(folder, files, [{"id": "one", "input": task, "check": check}], **config))


@pytest.mark.parametrize(
    ("check", "files", "cause", "logged"),
    [
        ("no-such-runner tests", {}, "no program `no-such-runner`", "no-such-runner"),
        ("test -f out && cd sub && no-such-runner", {}, "no program `no-such-runner`", ""),
        (".venv/bin/pytest", {}, "no program `.venv/bin/pytest`", ""),
        (
            "sh evals/c.sh",
            {"evals/c.sh": "echo begun; no-such-runner"},
            "no program `no-such-runner`",
            "begun",
        ),
        ("make test", {"Makefile": "test:\n\tno-such-runner\n"}, "no program `no-such-runner`", "Error 127"),
        ("python3 evals/c.py", {"evals/c.py": "import sheetlib"}, "`sheetlib` is not installed", "Traceback"),
        ("python3 evals/c.py", {"evals/c.py": "import calc, sheetlib"}, "`sheetlib` is not", "'calc'"),
        ("test -f out && python3 grade.py", {"grade.py": "def f():\n import sheetlib"}, "`sheetlib` is", ""),
        ("python3 evals/c.py", {"evals/c.py": "print 1"}, "syntax error in evals/c.py", "SyntaxError"),
        ("python3 -m pytest --no-plugin=calc", TESTS, "unrecognized arguments: --no-plugin", "usage"),
        ("./evals/c.sh", {"evals/c.sh": "#!/bin/sh\n"}, "evals/c.sh is not executable", ""),
        ("test -f out && ./evals/c.sh", {"evals/c.sh": "#!/bin/sh\n"}, "evals/c.sh is not executable", ""),
        ("sh evals/c.sh", {"evals/c.sh": "evals/d.sh", "evals/d.sh": ""}, "d.sh is not executable", "denied"),
        ("python3 evals/chek_sheet.py", {"evals/check_sheet.py": ""}, "mean evals/check_sheet.py?", "open"),
        ("test -f out && cd evals && sh c.sh", {}, "evals/c.sh is not a committed file", ""),
        ("python3 -m pytest evals/test_a.py", {}, "evals/test_a.py is not a committed file", "not found"),
        ("python3 -S -m pytest", {}, "has no module pytest", "No module named"),
        (UNITTEST, {**TESTS, "src/calc/__init__.py": ""}, "`PYTHONPATH=src`", "Traceback"),
        (UNITTEST, {**TESTS, "calc.py": "import leftpad"}, "`leftpad` is not installed", "Traceback"),
        (
            UNITTEST,
            {"tests/test_a.py": "import left_pad", "requirements.txt": "left-pad==1\n"},
            "`left_pad` is not installed",
            "Traceback",
        ),
    ],
)
def test_a_check_that_cannot_run_is_named_with_its_log(tmp_path, check, files, cause, logged):
    with pytest.raises(RehearsalError, match="The check of case one") as raised:
        rehearsed(tmp_path, check, files)

    assert cause in str(raised.value)
    assert logged in raised.value.log


@pytest.mark.parametrize(
    ("check", "files"),
    [
        (UNITTEST, TESTS),
        (UNITTEST, {"tests/test_a.py": "import shop.totals", "shop/__init__.py": ""}),
        (UNITTEST, {"tests/test_a.py": "import shop", "shop.py": "import calc"}),
        ("./build/calc 1 2", {}),
        ("python3 tools/report.py", {}),
        ("test -f out && python3 evals/c.py", {"evals/c.py": "import calc, json, pytest"}),
        ("python3 evals/c.py", {"evals/c.py": "try: import sheetlib\nexcept ImportError: exit(1)"}),
        ("test -f out && chmod +x evals/c.sh && evals/c.sh", {"evals/c.sh": ""}),
        ("python3 -m calc", {}),
        ("timeout 5 ./calc | grep -q 3", {}),
        ("command -v no-such-runner && no-such-runner || test -f out", {}),
        ("for n in 1 2; do test -f out$n; done", {}),
    ],
)
def test_a_check_that_fails_until_the_work_is_done_is_fine(tmp_path, check, files):
    assert rehearsed(tmp_path, check, files) == []


@pytest.mark.parametrize(
    ("first_line", "cause"),
    [("#!/no/such", "`/no/such`"), ("#!/usr/bin/env no-such", "`no-such`"), ("#!/bin/sh\r", "line ends")],
)
def test_a_script_whose_first_line_starts_nothing_is_named(tmp_path, first_line, cause):
    project = project_for(tmp_path, {"evals/c": f"{first_line}\n"}, [{"input": "Go", "check": "./evals/c"}])
    (project.root / "evals/c").chmod(0o755)
    project.git("commit", "-qam", "Make it executable")

    with pytest.raises(RehearsalError, match=cause):
        rehearse(workspace_of(project))


@pytest.mark.parametrize(
    ("check", "files", "said"),
    [
        ("python3 evals/c.py", {"evals/c.py": "import calc"}, "imports `calc`"),
        ("python3 evals/c.py", {"evals/c.py": "import sums", "AGENTS.md": "Use sums.py"}, "imports `sums`"),
        ("python3 tools/chek_sheet.py", {"tools/check_sheet.py": ""}, "nearly the same name"),
    ],
)
def test_what_the_subject_may_have_to_write_is_only_a_warning(tmp_path, check, files, said):
    (warning,) = rehearsed(tmp_path, check, files)

    assert said in warning


def test_a_case_from_an_old_commit_is_graded_by_that_commits_tests(tmp_path):
    project = project_for(tmp_path, TESTS, [])
    case = {"input": "Write it", "check": UNITTEST, "base_commit": project.head}
    project.commit(
        {"calc.py": "", "tests/test_calc.py": "import later", "evals/cases.json": json.dumps([case])}
    )
    workspace = workspace_of(project)

    assert rehearse(workspace) == []
    with staged(workspace, workspace.base_commit, workspace.cases[0]) as stage:
        (stage.checkout.root / "calc.py").touch()
        ready = stage.with_graders(workspace.cases[0])
        assert check_mark(workspace, ready, Observation(""), checkout=stage.checkout).score == 1


def test_a_check_that_passes_with_nothing_done_earns_a_warning(tmp_path):
    (warning,) = rehearsed(tmp_path, UNITTEST, {**TESTS, "calc.py": ""})

    assert warning.startswith("The check already passes with nothing done")
    assert warning.endswith(": one.")


def test_a_program_that_is_missed_only_after_the_work_is_a_crash(tmp_path):
    files = {"evals/c.sh": "test -f out || exit 1\necho begun\nno-such-runner"}
    workspace = workspace_for(tmp_path, files, [{"input": "Go", "check": "sh evals/c.sh"}])

    with staged(workspace, workspace.base_commit, workspace.cases[0]) as stage:
        (stage.checkout.root / "out").touch()
        with pytest.raises(GradingError, match="no program `no-such-runner`") as raised:
            check_mark(
                workspace, stage.with_graders(workspace.cases[0]), Observation(""), checkout=stage.checkout
            )

    assert "begun" in raised.value.log


def test_doctor_runs_nothing_that_is_not_trusted(tmp_path):
    cases = [{"input": "Go", "check": f"touch {tmp_path}/ran"}]
    project = project_for(tmp_path, {}, cases, sandbox="worktree")

    (finding,) = rehearse_targets(registry.register_path(project.root, "tester"), StepNotes())

    assert (finding.state, (tmp_path / "ran").exists()) == ("unchecked", False)


def test_a_run_stops_before_the_agent_starts_and_doctor_says_the_same(tmp_path, overgraft):
    subject = {"agent": {"command": ["touch", str(tmp_path / "paid")]}}
    files, cases = {"src/calc.py": ""}, [{"input": "Go", "check": "python3 -m calc"}]
    project = project_for(tmp_path, files, cases, evaluator=subject, sandbox="worktree")

    run = overgraft("evaluate", project.root, "--trust")
    (finding,) = json.loads(overgraft("doctor", project.root, "--json").stdout)["rehearsals"]

    assert (run.returncode, (tmp_path / "paid").exists(), finding["state"]) == (1, False, "unusable")
    assert "cannot import the project" in " ".join(run.stderr.split())
    assert "cannot import the project" in finding["fix"]
    assert "No module named calc" in finding["log"]
