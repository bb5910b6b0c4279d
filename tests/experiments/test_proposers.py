from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.cases.case import Case
from apps.experiments.proposers.base import Attempt, Brief, Failure
from apps.experiments.proposers.choice import Rotation
from apps.experiments.proposers.examples import Examples
from apps.experiments.proposers.passages import removable
from apps.experiments.proposers.patches import PatchError, apply_edits
from apps.experiments.proposers.prune import Prune
from apps.repos.objects import Blob
from apps.targets.surface.edit_rules import Surface
from apps.trials.types import TrialResult

EXAMPLES = Examples("Q: {input}\nA:")


def brief(text, answers="a"):
    cases = [Case(str(n), {"input": f"question {n}", "expected": answer}) for n, answer in enumerate(answers)]
    failures = [Failure(case, TrialResult(case.id, 0)) for case in cases]
    return Brief("", 1, 0, "", {"SKILL.md": Blob(text.encode())}, failures, [])


def ideas(proposer, asked):
    """Everything that it offers when each offer is discarded."""
    while (idea := proposer.propose(asked)).changes:
        yield idea
        attempt = Attempt(0, idea.description, "discard", proposer=idea.proposer, keys=idea.keys)
        asked = replace(asked, history=[*asked.history, attempt])


def text_of(idea):
    return idea.changes["SKILL.md"].content.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Rule", "Rule\n\n## Worked examples\n\nQ: question 0\nA: a\n"),
        ("Rule\r\n", "Rule\r\n\r\n## Worked examples\r\n\r\nQ: question 0\r\nA: a\r\n"),
        (
            "## Worked examples\n\nold\n\n## End\n",
            "## Worked examples\n\nold\n\nQ: question 0\nA: a\n\n## End\n",
        ),
        (
            "# overgraft:editable\n# /overgraft:editable\n",
            "# overgraft:editable\n\n## Worked examples\n\nQ: question 0\nA: a\n\n# /overgraft:editable\n",
        ),
    ],
)
def test_examples_are_labelled_and_placed_where_text_may_change(before, after):
    assert text_of(EXAMPLES.propose(brief(before))) == after


def test_examples_take_one_case_for_each_answer_and_try_each_case_once():
    assert [len(idea.keys) for idea in ideas(EXAMPLES, brief("Rule\n", "aaab"))] == [2, 1, 1]


def test_prune_tries_sections_and_lines_but_never_a_prohibition():
    text = (
        "---\nname: x\n---\n# Title\n\nBe kind.\n\n## History\n\nIt is old.\n\n## Safety\n\n"
        "Never delete customer data.\nAlways ask before a deploy.\nOnly touch staging.\n"
        "- Don’t push to main\n\nYou must not:\n- drop tables\n\n"
        "## Things to avoid\n\n- long lines\n\n"
        "## Kept\n<!-- overgraft:fixed -->\nStay.\n<!-- /overgraft:fixed -->\n"
    )
    asked = brief(text)

    offered = list(ideas(Prune(Surface(["*"]), asked.files), asked))

    assert [idea.description for idea in offered] == [
        "Remove the section “History”",
        "Remove the line “It is old.”",
        "Remove the line “Be kind.”",
    ]
    assert text_of(offered[2]) == text.replace("Be kind.\n\n", "")


def test_a_wrapped_sentence_a_code_block_and_an_item_with_its_sub_items_go_whole():
    blocks = ["This sentence goes on for so long that its writer had to wrap it\nonto a second line.\n"]
    blocks += ["```\n# not a heading\n\nx\n```\n", "- item\n  - sub-item\n"]
    text = "\n".join(blocks)

    assert [text[passage.start : passage.end] for passage in removable(text)] == blocks


@given(
    st.lists(
        st.sampled_from(["# A", "## B", "- c", "  d", "", "```", "e" * 70, "Never f.", "|---|"]), max_size=12
    )
)
def test_no_removable_passage_holds_a_prohibition(lines):
    text = "\n".join(lines)

    assert not [passage for passage in removable(text) if "Never" in text[passage.start : passage.end]]


def test_the_built_in_proposers_take_turns_after_three_discards():
    asked = brief("One.\nTwo.\n", "aaaaa")
    rotation = Rotation({"examples": EXAMPLES, "prune": Prune(Surface(["*"]), asked.files)})

    assert "".join(idea.proposer[0] for idea in ideas(rotation, asked)) == "eeeppee"


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"path": "a.md", "find": "x", "replace": ""}, "occurs 2 times"),
        ({"path": "../a.md", "find": "", "replace": "y"}, "not a path"),
        ({"path": ".git/config", "find": "", "replace": "y"}, "not a path"),
        ({"path": "a.md", "find": 1, "replace": ""}, "as strings"),
    ],
)
def test_an_edit_that_is_not_exact_is_refused(edit, words):
    with pytest.raises(PatchError, match=words):
        apply_edits({"a.md": "x x"}, [edit])
