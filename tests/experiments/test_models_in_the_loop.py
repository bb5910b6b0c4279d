import itertools
import json

import pytest

from tests.model_server import model_server
from tests.projects import FRONTMATTER

CASES = [
    {"id": f"{label}{number}", "input": f"a note on {label}, number {number}", "expected": label}
    for label in ("pears", "plums")
    for number in range(5)
]
SKILL = (
    FRONTMATTER
    + "# Sorting\n\nNever delete customer data.\nPears are always pears.\nThe office has a blue door.\n"
)


def learner(request):
    """Knows a label once its instructions show that label as an answer."""
    *system, question = (message["content"] for message in request["messages"])
    instructions = "".join(system)  # an empty file sends none
    label = "pears" if "pears" in question else "plums"
    return f"**{label.upper()}**." if f"Queue: {label}" in instructions else "I could not say"


def subject(server):
    return {
        "command": None,
        "model": "openai:gpt-4o-mini",
        "base_url": server.base_url,
        "instructions": "SKILL.md",
        "template": "Message: {input}\nQueue:",
    }


def test_the_built_in_proposers_teach_a_model_and_prune_its_filler(build):
    with model_server(learner) as server:
        project = build(
            cases=CASES,
            files={"SKILL.md": SKILL},
            evaluator=subject(server),
            proposer={"builtin": ["examples", "prune"]},
            holdout=0.4,
            budget={},
        )
        run = project.run()

    result = project.git("show", f"{run.branch}:SKILL.md")
    assert (run.verdict, run.baseline_score, run.score, run.stopped) == ("improved", 0, 1, "exhausted")
    assert project.statuses == ["baseline", "keep", "discard", "keep"]
    assert result.startswith(SKILL.replace("Pears are always pears.\n", "") + "\n## Worked examples\n")
    assert not [fields for _, fields, held_out in run.cases if held_out and fields["input"] in result]
    assert run.cost_usd > 0
    assert "description:" not in server.requests[0]["messages"][0]["content"]
    assert {trial.failure_class for trial in run.trials.filter(score=0)} == {"misunderstanding"}


def test_a_model_proposes_edits_and_may_correct_one_that_does_not_apply(build):
    def edit(find):
        edits = [{"path": "SKILL.md", "find": find, "replace": "w0 w1"}]
        return f"Here you are:\n```json\n{json.dumps({'description': 'Teach w1', 'edits': edits})}\n```"

    replies = iter([edit("not in the file"), edit("w0")])
    with model_server(lambda _: next(replies)) as server:
        project = build(
            proposer={"model": "openai:own", "base_url": server.base_url}, budget={"experiments": 1}
        )
        run = project.run()

    assert (run.score, project.ledger[1]["description"], run.cost_usd) == (0.5, "Teach w1", None)
    assert "occurs 0 times" in server.requests[1]["messages"][1]["content"]


def test_a_bad_key_fails_the_run_and_is_never_shown(build, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-12345")
    with model_server(lambda _: (401, {"error": {"message": "Wrong key dummy-key-12345"}})) as server:
        run = build(cases=CASES, evaluator=subject(server)).run()

    assert run.stopped == "failing"
    assert "OPENAI_API_KEY" in run.error
    assert "dummy-key-12345" not in run.error + "".join(line.text for line in run.job.log.all())


@pytest.mark.parametrize("passes", [[True], [True, False]], ids=["steady", "erratic"])
def test_a_gain_on_one_holdout_case_is_not_believed(build, passes):
    cases = [
        {**case, "split": "holdout" if case["id"] == "pears0" else "search"}
        for case in CASES[:2] + CASES[5:6]
    ]
    luck = {taught: itertools.cycle(passes if taught else [not each for each in passes]) for taught in (0, 1)}

    def fickle(request):
        instructions, question = (message["content"] for message in request["messages"])
        if "number 0" in question and "pears" in question:
            return "pears" if next(luck["Queue: pears" in instructions]) else "I could not say"
        return learner(request)

    with model_server(fickle) as server:
        run = build(
            cases=cases,
            files={"SKILL.md": SKILL},
            evaluator={**subject(server), "noisy": "auto"},
            proposer={"builtin": ["examples"]},
            budget={"experiments": 1, "trials": 100},
        ).run()

    assert (run.verdict, run.baseline_score, run.score) == ("unconfirmed", 0, 1)
