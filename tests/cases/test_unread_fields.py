import json

import pytest

from apps.cases.reading import parse_cases
from apps.cases.unread import unread_fields

TASK = {"input": "Go", "expected": "done"}


@pytest.mark.parametrize(
    ("content", "unread"),
    [
        ([{**TASK, "setup": "make", "chek": "true", "expect": "a file"}], ["setup", "chek", "expect"]),
        ([{**TASK, "id": 1, "Category": "a", "metadata": {"setup": 1}, "_comment": "b", "blank": ""}], []),
        ([{**TASK, "correction": "abc", "commit": "def", "model_written": "m"}], []),
        ([{**TASK, "commit": "def"}], ["commit"]),
        ([{"Query": "Go", "Should Trigger": "yes"}, {"query": "Go", "expect": "use"}], []),
        ({"evals": [{"prompt": "Go", "eval_name": "a", "expected_output": "b", "assertions": ["c"]}]}, []),
        ({"tests": [{"vars": {"a": "b"}, "options": {}, "assert": ["c"], "setup": "make"}]}, ["setup"]),
        ([{"question": "Go", "city": "Oslo", "__expected": "done"}], []),
    ],
)
def test_only_fields_that_are_neither_read_nor_labels_are_unread(content, unread):
    cases = parse_cases(json.dumps(content).encode(), "cases.json")

    assert [name for case in cases for name in unread_fields(case, "{input}")] == unread
