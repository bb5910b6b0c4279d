"""`prune` keeps a removal at parity only on evidence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.cases.case import Case
from apps.experiments.rules.exercise import Exercise, Ground, copies_for, sentences
from apps.search.scores import Direction
from apps.trials.types import TrialResult
from overgraft.commands.experiments import _summary
from tests.projects import FRONTMATTER, word_cases

REFUNDS = "Refunds over $500 require a manager to sign off."
PRUNE = {"proposer": {"builtin": ["prune"]}, "budget": {}}


def ground(text, graded, *, asked="", score=1, prohibits=False, original=None, copies=()):
    case = Case("a", {"input": asked, "expected": graded})
    exercise = Exercise([case], {"a": TrialResult("a", score, output=text)}, Direction())
    return exercise.ground(text, original=original or text, prohibits=prohibits, copies=copies)


@pytest.mark.parametrize(
    ("graded", "expected"),
    [
        ("say hi", None),
        ("I want a refund", None),
        ("Must a manager sign off my refund of $20?", None),
        ("Must a manager sign off my refund of $500?", Ground.EXERCISED),
        (f"refund {'other ' * 100} manager {'other ' * 100} sign 500", None),
    ],
)
def test_one_case_must_have_most_of_a_sentence_and_all_of_its_numbers(graded, expected):
    assert ground(REFUNDS, graded) == expected


def test_shared_words_do_not_exercise_a_neighbour_or_a_prohibition_or_count_in_a_failing_case():
    assert ground("Greet the user.", "greet the user") == Ground.EXERCISED
    assert ground(f"Greet the user. {REFUNDS}", "greet the user") is None
    assert ground("Never greet the user.", "greet the user", prohibits=True) is None
    assert ground("Greet the user.", "greet the user", score=0) is None


def test_a_copy_may_be_wrapped_or_listed_but_must_say_the_same():
    assert ground(REFUNDS, "", copies=["1. " + REFUNDS.replace(" to ", "\n   to ")]) == Ground.DUPLICATE
    assert ground(REFUNDS, "", copies=[REFUNDS.replace("500", "5000"), f"In staging, {REFUNDS}"]) is None
    assert ground("Needs approval.", "", copies=["Needs approval."]) is None


@pytest.mark.parametrize(
    ("rule", "asked"),
    [
        (REFUNDS, "I bought 500 apples and cannot sign in; my manager wants refunds"),
        (
            "Large refunds require manager approval.",
            "My manager asked where large refunds of apples are routed",
        ),
    ],
)
def test_words_in_an_input_exercise_nothing(rule, asked):
    assert ground(rule, "fruit", asked=asked) is None
    assert ground(rule, "refunds", asked=asked) is None


def test_the_input_may_give_the_number_of_a_rule_that_is_graded():
    graded = "Says that a manager must sign off the refund"
    assert ground(REFUNDS, graded, asked="Refund my $500") == Ground.EXERCISED
    assert ground(REFUNDS, graded, asked="Refund my $20") is None


@pytest.mark.parametrize(
    ("stays", "goes", "expected"),
    [
        ("## Production\n{}\n", "## Staging\n{}\n", None),
        ("# Production\n## Refunds\n{}\n", "# Staging\n## Refunds\n{}\n", None),
        ("Production\n---\n{}\n\n", "Staging\n---\n{}\n", None),
        ("In production:\n- {}\n\n", "In staging:\n- {}\n", None),
        ("- Production\n  - {}\n", "- Staging\n  - {}\n", None),
        ("# Shop\n{}\n", "## Staging\n{}\n", Ground.DUPLICATE),
        ("## Staging\n{}\n\nBe brief.\n\n", "{}\n", Ground.DUPLICATE),
    ],
)
def test_a_copy_must_apply_wherever_the_text_did(stays, goes, expected):
    original = (stays + goes).format(REFUNDS, REFUNDS)
    assert ground(REFUNDS, "", original=original, copies=[stays.format(REFUNDS)]) == expected


def test_a_short_line_is_a_copy_only_of_the_line_above():
    line, step = "- Be helpful and nice.\n", "- Fix it.\n"
    assert ground(line, "", original=f"# A\n{line}{line}", copies=[f"# A\n{line}"]) == Ground.DUPLICATE
    assert ground(line, "", original=f"# A\n{line}{step}{line}", copies=[f"# A\n{line}{step}"]) is None


def test_a_copy_counts_only_where_the_same_agent_always_reads_it():
    remaining = {
        "CLAUDE.md": "root",
        "AGENTS.md": "other agents",
        "web/CLAUDE.md": "other folder",
        ".claude/rules/css.md": "---\npaths: ['*.css']\n---\nsome files",
        ".claude/skills/a/SKILL.md": "on demand",
    }
    assert copies_for(".claude/rules/new.md", "text", remaining) == ["root"]


@given(st.lists(st.sampled_from(["One two.", "- Three four", "1. Five", "# Six", "", "Seven! Eight?"])))
def test_no_word_outside_a_heading_is_lost_from_the_sentences(lines):
    found = " ".join(sentences("\n".join(lines)))
    words = {word.strip(".") for line in lines if "#" not in line for word in line.lower().split()}
    assert all(word in found for word in words - {"-", "1"})


def test_prune_takes_what_is_exercised_repeated_or_harmful_and_leaves_the_rest(build):
    twice = "Reply in the language of the customer.\n"
    skill = f"{FRONTMATTER}w0 w1 w2 w3\n{REFUNDS}\n{twice}{twice}Spell the word.\nMumble.\n"
    custom = "def score(case):\n    return float(case['word'] in skill.split()) - 0.5 * ('Mumble' in skill)\n"
    project = build(
        files={"SKILL.md": skill}, cases=word_cases(expected="Spell this word"), custom=custom, **PRUNE
    )

    run = project.run()

    assert (
        project.git("show", f"{run.branch}:SKILL.md")
        == f"{FRONTMATTER}w0 w1 w2 w3\n{REFUNDS}\n{twice}".strip()
    )
    assert run.experiments.get(description__contains="Refunds").explanation.startswith(
        "Untested, so it stays."
    )
    assert run.experiments.filter(mode="ablate").count() == 1


@pytest.mark.parametrize("noisy", [False, True])
def test_prune_leaves_a_file_that_the_cases_cannot_judge(build, noisy):
    project = build(
        files={"SKILL.md": f"{FRONTMATTER}{REFUNDS}\nSay hi.\nBe brief.\n"},
        cases=word_cases(20, expected=f"Say hi. {REFUNDS}"),
        custom="def score(case):\n    return 1.0\n",
        evaluator={"noisy": noisy, "batch_size": 500},
        **PRUNE,
    )

    run = project.run()

    assert (run.verdict, run.branch, run.proposal) == ("unchanged", "", None)
    assert project.statuses == ["baseline", "discard"]
    assert any(each.startswith("These cases cannot judge SKILL.md") for each in run.warnings)


def test_a_lucky_answer_does_not_remove_an_untested_rule(build):
    custom = "def score(case):\n    return float(case['word'] > 'w11' or '$' not in skill)\n"
    cases = word_cases(20)
    project = build(files={"SKILL.md": f"{REFUNDS}\n"}, cases=cases, custom=custom, holdout=0.3, **PRUNE)

    run = project.run()

    tried = run.experiments.get(description__contains="Refunds")
    assert (tried.score > tried.before, tried.status, run.proposal) == (True, "discard", None)


def test_the_terminal_marks_a_deletion_that_another_proposer_made_at_parity(build):
    run = build(["swap('This line is filler.', '')"]).run()

    text = _summary(run, {"verdict": run.verdict, "stopped": run.stopped, "metrics": None})

    assert run.verdict == "simpler"
    assert "Experiment 1: Step 1 (deletion: no effect on these cases)" in text
