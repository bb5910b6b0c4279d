"""An edit on the Cases page reaches only what the page showed."""

import json

import pytest
from django.urls import reverse

from apps.accounts.models import AuditEntry
from apps.cases.editing.document import Document
from apps.cases.reading import load_cases

CASES = "promptfooconfig.yaml"
THREE = """\
prompts: ['Greet in {{language}}']
tests:
- vars:
    language: [French, German, Dutch]
  assert: [{type: is-json}]
- vars: {language: Welsh}
  assert: [{type: is-json}]
"""
NEW_ASSERTION = {"assert": "- {type: contains, value: hi}"}


class Editor:
    """One person with the page of one case open."""

    def __init__(self, client, repository, position):
        self.client, self.slug = client, repository.slug
        self.query = {"id": load_cases(repository.root, CASES)[position].id}
        self.page = client.get(self.url("edit"))
        self.fields = {**self.page.context["form"].initial, "seen": self.page.context["seen"]}

    def url(self, name):
        return reverse(f"cases:{name}", args=[self.slug], query=self.query)

    def send(self, name, **typed):
        return self.client.post(self.url(name), {**self.fields, **typed})


@pytest.fixture
def open_case(repository, checkout, admin_client):
    def with_files(files, position):
        settings = {"editable": ["README.md"], "cases": CASES, "evaluator": {"agent": "claude"}}
        checkout.commit({"overgraft.yaml": json.dumps(settings), **files})
        return Editor(admin_client, repository, position)

    return with_files


def inputs(checkout):
    return [case.input for case in load_cases(checkout.root, CASES)]


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize("action", ["edit", "remove"])
def test_one_case_of_three_is_not_changed_with_the_other_two(open_case, checkout, action, position):
    editor = open_case({CASES: THREE}, position)

    refusal = editor.send(action, **NEW_ASSERTION)

    assert "This test makes 3 cases" in editor.page.text
    assert "this test expands to 3 cases" in refusal.text
    assert checkout.status == []


@pytest.mark.parametrize(
    ("languages", "left"),
    [("[French, Danish, Dutch]", ["French", "Danish", "Dutch"]), ("[French, Dutch]", ["French", "Dutch"])],
)
def test_a_case_s_own_value_is_changed_or_removed_alone(open_case, checkout, languages, left):
    open_case({CASES: THREE}, 1).send("edit", other=f"vars: {{language: {languages}}}")

    assert inputs(checkout) == [f"Greet in {language}" for language in (*left, "Welsh")]


def test_all_three_change_or_go_when_the_person_says_so(open_case, checkout, admin_client, repository):
    open_case({CASES: THREE}, 1).send("edit", whole_test="on", **NEW_ASSERTION)
    kinds = [case.assertions[0]["type"] for case in load_cases(checkout.root, CASES)]
    Editor(admin_client, repository, 1).send("remove", whole_test="on")

    assert kinds == ["contains", "contains", "contains", "is-json"]
    assert inputs(checkout) == ["Greet in Welsh"]
    assert AuditEntry.objects.get(action="case removed").detail.count(",") == 3


@pytest.mark.parametrize(
    "config",
    [
        "prompts: ['A {{q}}', 'B {{q}}']\ntests: file://shared.yaml\n",
        "prompts: ['A {{q}}']\ntests: ['file://shared.yaml', 'file://sh*.yaml']\n",
    ],
    ids=["two prompts", "included twice"],
)
def test_a_linked_test_that_makes_two_cases_is_not_removed_for_one(open_case, checkout, config):
    editor = open_case({CASES: config, "shared.yaml": "- {vars: {q: a}, assert: [{type: is-json}]}\n"}, 1)

    assert "this test expands to 2 cases" in editor.send("remove").text
    assert checkout.status == []


def test_a_file_that_another_case_loads_as_a_value_is_not_edited(open_case, checkout):
    config = "prompts: ['A {{q}}']\ntests:\n- file://shared.yaml\n- vars: {q: 'file://shared.yaml'}\n"
    editor = open_case({CASES: config, "shared.yaml": "- {vars: {q: a}, assert: [{type: is-json}]}\n"}, 0)

    assert "would also change 1 other case" in editor.send("edit", whole_test="on", **NEW_ASSERTION).text
    assert checkout.status == []


@pytest.mark.parametrize(
    "second", ["- {vars: {q: b}, assert: *shared}", "- {<<: *first, vars: {q: b}}", "- *first"]
)
@pytest.mark.parametrize("action", ["edit", "remove"])
def test_a_case_whose_anchor_another_uses_is_left_alone(open_case, checkout, second, action):
    first = "- &first\n  vars: {q: a}\n  assert: &shared [{type: is-json}]"
    editor = open_case({CASES: f"prompts: ['A {{{{q}}}}']\ntests:\n{first}\n{second}\n"}, 0)

    assert "Nothing was written" in editor.send(action, **NEW_ASSERTION).text
    assert checkout.status == []


@pytest.mark.parametrize(
    "meanwhile",
    [{"q.txt": "other"}, {CASES: "prompts: ['A {{q}}', 'B {{q}}']\ntests: file://tests.yaml\n"}],
    ids=["a linked value", "one more prompt"],
)
def test_a_case_that_changed_from_outside_its_own_lines_is_not_removed(open_case, checkout, meanwhile):
    tests = "- {vars: {q: 'file://q.txt'}, assert: [{type: is-json}]}\n"
    files = {CASES: "prompts: ['A {{q}}']\ntests: file://tests.yaml\n", "tests.yaml": tests, "q.txt": "one"}
    editor = open_case(files, 0)
    checkout.commit(meanwhile)

    assert "has changed or gone" in editor.send("remove", whole_test="on").text
    assert checkout.status == []


def test_a_neighbour_added_meanwhile_stays(open_case, checkout):
    editor = open_case({CASES: "- {input: a, expected: x}\n"}, 0)
    checkout.write({CASES: "- {input: new, expected: y}\n- {input: a, expected: x}\n"})

    editor.send("edit", input="b")

    assert inputs(checkout) == ["new", "b"]


def test_what_was_typed_is_shown_when_the_case_has_gone(open_case, checkout):
    editor = open_case({CASES: "- {input: a, expected: x}\n"}, 0)
    checkout.commit({CASES: "- {input: a, expected: theirs}\n"})

    refusal = editor.send("edit", input="My long <text>")

    assert "has changed or gone" in refusal.text
    assert "My long &lt;text&gt;" in refusal.text
    assert checkout.status == []


def test_comments_inside_a_changed_value_are_kept():
    before = "- input: a\n  assert:\n  # Legal asked\n  - type: contains  # why\n    value: '#1'\n  n: 1\n"
    document = Document(before.encode(), "c.yaml")

    document.change(0, {"assert": [{"type": "is-json"}]})

    assert document.content == b"- input: a\n  # Legal asked\n  # why\n  assert:\n  - type: is-json\n  n: 1\n"


def test_a_cases_file_outside_the_sparse_cone_is_not_replaced(repository, checkout, admin_client):
    settings = {"editable": ["README.md"], "cases": "evals/c.yaml", "evaluator": {"agent": "claude"}}
    checkout.commit({"overgraft.yaml": json.dumps(settings), "evals/c.yaml": "- {input: a, expected: x}\n"})
    checkout.git("sparse-checkout", "set", "docs")

    refusal = admin_client.post(reverse("cases:add", args=[repository.slug]), {"input": "b", "expected": "y"})

    assert "sparse" in refusal.text
    assert not (checkout.root / "evals").exists()
