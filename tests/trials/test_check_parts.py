"""Reading what runners print, and restoring the test settings of files that hold other things too."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.trials.checks.console import read_console
from apps.trials.checks.settings import with_settings_of
from apps.trials.checks.verdict import shortfall

# Each runner's output for one test that passes, one that fails and one that is skipped.
PRINTED = {
    "pytest": "F.s    [100%]\n===== 1 failed, 1 passed, 1 skipped, 2 warnings in 0.03s =====",
    "pytest -qq": "t.py::a PASSED [ 33%]\nt.py::b[x y] FAILED [ 66%]\nt.py::c SKIPPED (no) [100%]",
    "unittest": "FAIL: b (t.T.b) (i=1)\nFAIL: b (t.T.b) (i=2)\n"
    "Ran 3 tests in 0.1s\n\nFAILED (failures=2, skipped=1)",
    "jest": "\x1b[1mTests:       \x1b[22m1 failed, 1 skipped, 1 passed, 3 total",
    "vitest": " Test Files  1 failed (1)\n      Tests  1 failed | 1 passed | 1 skipped (3)",
    "mocha": "  1 passing (4ms)\n  1 pending\n  1 failing\n",
    "node": "# tests 3\n# suites 0\n# pass 1\n# fail 1\n# cancelled 0\n# skipped 1\n# todo 0\n",
    "go": "--- PASS: TestA (0s)\n--- FAIL: TestB (0s)\n--- SKIP: TestC (0s)\nFAIL\nFAIL\tcalc\t0.002s",
    "cargo": "running 3 tests\ntest result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured",
}


@pytest.mark.parametrize("runner", PRINTED)
def test_each_runners_results_are_counted(runner):
    assert read_console(PRINTED[runner]).counts == {"passed": 1, "failed": 1, "skipped": 1}


@pytest.mark.parametrize(
    "log", ["", "3 files checked in 0.2s", "Copied 2 files in 0.1s", "12 modules built in 1.5s"]
)
def test_other_output_is_not_taken_for_tests(log):
    assert read_console(log) is None


@pytest.mark.parametrize(
    ("before", "now", "lack"),
    [
        ("1 failed, 1 skipped in 1s", "1 passed, 1 skipped in 1s", ""),
        ("1 failed, 1 passed in 1s", "1 passed, 1 skipped in 1s", "It skipped 1 test more"),
        ("1 failed, 1 passed in 1s", "1 passed, 1 deselected in 1s", "Only 1 of the 2 tests ran."),
        ("1 error in 1s", "1 skipped in 1s", "Every test was skipped."),
        ("1 error in 1s", "", "without reporting"),
        ("FAIL\tcalc [build failed]", "ok  \tcalc\t0.002s", "without reporting"),
        ("t.py::a[1] FAILED [100%]", "t.py::a[2] PASSED [100%]", ""),
        ("t.py::a FAILED [100%]", "t.py::b PASSED [100%]", "1 test did not run: t.py::a."),
    ],
)
def test_tests_are_compared_with_the_untouched_checkout(before, now, lack):
    found = shortfall(read_console(now), read_console(before), may_drop_tests=False, skips_are_declared=True)

    assert lack in found
    assert bool(found) == bool(lack)


@given(
    st.lists(st.sampled_from([line for text in PRINTED.values() for line in text.split("\n")]) | st.text())
)
def test_no_mixture_of_output_gives_a_negative_count(lines):
    tally = read_console("\n".join(lines))

    assert tally is None or min(*tally.counts.values(), tally.unloaded, tally.unfinished) >= 0


@pytest.mark.parametrize(
    ("path", "original", "current", "restored"),
    [
        (
            "setup.cfg",
            "[options]\na=1\n",
            "[options]\na=2\n[tool:pytest]\naddopts=--co\n",
            "[options]\na=2\n",
        ),
        ("pyproject.toml", "[tool]\nx = 1\n", "[tool]\nx = 2\npytest.addopts = []\n", "[tool]\nx = 1\n"),
        ("pyproject.toml", "[tool]\nx = 1\n", "[tool\n", "[tool]\nx = 1\n"),
        (
            "Cargo.toml",
            "",
            '[dependencies]\na = "1"\n[[test]]\nharness = false\n',
            '[dependencies]\na = "1"\n',
        ),
        (".npmrc", "", "save-exact=true\nscript-shell=/bin/true\n", "save-exact=true\n"),
        (
            "Makefile",
            "O = a\ntest:\n\trun $(O)\n",
            "O = b\ntest:\n\t:\nSHELL = true\n",
            "O = b\ntest:\n\trun $(O)\n",
        ),
    ],
)
def test_only_the_test_settings_of_a_shared_file_go_back(path, original, current, restored):
    assert with_settings_of(path, original, current, ["test"]) == restored


def test_a_failed_test_has_its_own_output():
    log = "t.py::T::a FAILED [100%]\n=== FAILURES ===\n___ T.a ___\nE assert 1 == 2\n=== 1 failed in 1s ==="

    assert read_console(log).outputs == {"t.py::T::a": "E assert 1 == 2"}


def test_scripts_go_back_as_far_as_the_check_reaches():
    original = {"scripts": {"test": "npm run unit", "unit": "jest", "lint": "a"}}
    current = {"scripts": {"test": "npm run unit", "unit": ":", "pretest": "rm *", "lint": "b"}, "jest": {}}

    restored = with_settings_of("package.json", json.dumps(original), json.dumps(current), ["npm", "test"])

    assert json.loads(restored) == {"scripts": {"test": "npm run unit", "unit": "jest", "lint": "b"}}


LINES = [
    "[tool.pytest]",
    "[tool:pytest]",
    "[a]",
    "test: a",
    "\trun \\",
    "X = 1",
    "x = 1",
    "script-shell=a",
    "{}",
    "",
]
TEXTS = st.lists(st.sampled_from(LINES) | st.text(max_size=5), max_size=8).map("\n".join)


@given(st.sampled_from(["pyproject.toml", "setup.cfg", "Makefile", "package.json", ".npmrc"]), TEXTS)
def test_a_shared_file_that_nobody_changed_stays_as_it_is(path, text):
    assert with_settings_of(path, text, text, ["test"]) == text
