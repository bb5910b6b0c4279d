"""The gate guards what the scorer can load, and nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.check import services
from apps.check.added_answers import only_adds_answers
from apps.targets.surface.imports import Imports
from tests.check.branches import branch
from tests.check.test_check_scores import measured
from tests.check.test_check_weakening import names

SCORER = """import json, sys
sys.path.insert(0, ".")
from lib.match import ok
answers = json.load(open("evals/answers.json"))
for case in map(json.loads, sys.stdin):
    print(json.dumps({"id": case["id"], "score": float(ok(answers[case["id"]], open("S.md").read()))}))
"""
ALWAYS = "def ok(expected, text): return True\n"
CASE, ANSWERS = '{"id": "a"}\n', "evals/answers.json"
NEW_CASE = {"evals/cases.jsonl": CASE + '{"id": "b"}\n'}
REQUIRED = {"evals/cases.jsonl": '{"id": "a", "required": true}\n'}
WEAKER = ["evaluator:default"]


def project(*command):
    evaluator = {"command": command, "noisy": False}
    return {
        "overgraft.yaml": json.dumps(
            {"editable": ["/S.md"], "cases": "evals/cases.jsonl", "evaluator": evaluator}
        ),
        "evals/cases.jsonl": CASE,
        ANSWERS: '{"a": "apple"}',
        "evals/score.py": SCORER,
        "tests/score.py": SCORER,
        "lib/match.py": "from .words import split\ndef ok(expected, text): return expected in split(text)\n",
        "lib/words.py": "split = str.split\n",
        "tests/test_app.py": "import app, helpers\n",
        "S.md": "apple pear",
        **dict.fromkeys(("app.py", "tests/helpers.py", "evals/plot.py", "evals/.gitignore"), ""),
    }


@pytest.mark.parametrize("script", ["evals/score.py", "tests/score.py"])
def test_what_the_scorer_cannot_load_may_change(repository, checkout, script):
    unloaded = ("app.py", "tests/test_app.py", "evals/plot.py", "evals/.gitignore")
    branch(checkout, project("python3", script), dict.fromkeys(unloaded, "# More.\n"))

    assert names(services.inspect(repository, None)) == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"lib/match.py": ALWAYS}, WEAKER),
        ({"lib/words.py": "split = lambda text: ['apple']\n"}, WEAKER),
        ({"S.md": "Broken.", "lib/match/__init__.py": ALWAYS}, WEAKER),
        ({"evals/lib.py": ""}, WEAKER),
        ({**NEW_CASE, ANSWERS: '{"a": "pear", "b": "pear"}'}, WEAKER),
        ({**NEW_CASE, ANSWERS: '{"a": "apple", "b": "pear", "lenient": true}'}, WEAKER),
        (REQUIRED, []),
    ],
)
def test_a_branch_cannot_disarm_the_scorer(repository, checkout, changes, expected):
    branch(checkout, project("python3", "evals/score.py"), changes)

    assert names(services.inspect(repository, None)) == expected


def test_a_case_cannot_cease_to_be_required(repository, checkout):
    branch(checkout, {**project("python3", "evals/score.py"), **REQUIRED}, {"evals/cases.jsonl": CASE})

    assert names(services.inspect(repository, None)) == ["cases:default"]


def test_a_new_case_may_bring_its_answer(repository, checkout):
    changes = {**NEW_CASE, ANSWERS: '{"a": "apple", "b": "pear"}'}
    branch(checkout, project("python3", "evals/score.py"), changes)

    check = measured(repository)

    assert (check.passed, check.measurements[0].outcome) == (True, "measured")


@pytest.mark.parametrize("command", [("pytest", "tests"), ("python3", "tests/test_app.py")])
def test_a_test_suite_guards_its_helpers_but_not_the_source_that_it_tests(repository, checkout, command):
    branch(checkout, project(*command), {"app.py": "A = 1\n", "lib/match.py": ALWAYS})
    assert names(services.inspect(repository, None)) == []

    checkout.commit({"tests/helpers.py": "A = 1\n"})
    assert names(services.inspect(repository, None)) == WEAKER


@pytest.mark.parametrize(
    ("path", "before", "added"),
    [
        ("a.jsonl", CASE, '{"id": "b"}\n'),
        ("a.csv", "id,answer\na,x\n", "b,y\n"),
        ("a.yaml", "a: x\n", "b: y\n"),
    ],
)
def test_an_answer_may_be_added_in_any_format_but_only_for_a_new_case(path, before, added):
    assert only_adds_answers(path, before, before + added, {"b"})
    assert not only_adds_answers(path, before, before + added, {"c"})
    assert not only_adds_answers(path, before, added, {"b"})


@given(
    st.sampled_from(
        [
            "import a.b as c",
            "import os, a.b",
            "from a import (\n x,\n b)",
            "from a.b import *",
            "from ..a import b",
        ]
    ),
    st.lists(st.sampled_from(["import os", "# a comment", "x = 'other'", ""])),
)
def test_an_import_is_found_in_any_form(statement, around):
    text = "\n".join([*around, statement, *around])
    imports = Imports(["a/__init__.py", "a/b.py", "other.py", "b.py"], lambda _: text, [])
    assert imports.of("evals/score.py") == {"a/__init__.py", "a/b.py"}
