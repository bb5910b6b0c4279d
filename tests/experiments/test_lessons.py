from types import SimpleNamespace

import pytest

from apps.experiments.proposers.lessons import distil, lesson_for
from apps.providers.agents.records import Record, Step
from apps.providers.model import ModelSpec
from apps.search.scores import Direction
from apps.trials.traces import trace_of
from apps.trials.types import TrialResult
from tests.model_server import model_server

WATCHER = SimpleNamespace(check=lambda: None, progress=lambda *_: None)


def trial(case, score, feedback="", skills=(), error=""):
    record = Record(steps={"1": Step("Bash", "make", error, bool(error))})
    return {case: TrialResult(case, score, feedback=feedback, trace=trace_of(record, skills, {}))}


BEFORE = trial("a", 0, "No date.") | trial("b", 1)
AFTER = trial("a", 1, skills=["notes"]) | trial("b", 0, "Too long.", error="make: not found")


def test_a_lesson_says_what_moved_and_what_the_traces_show():
    lesson = distil("Add a date", "discard", BEFORE, AFTER, Direction())

    assert lesson.startswith("“Add a date” was discarded: 1 case rose and 1 fell.")
    assert "It mended: “No date.” It broke: “Too long.”" in lesson
    assert "invoked in 1 of 2 trials, against 0 before" in lesson
    assert "Bash failed with “make: not found”" in lesson


def test_a_failed_call_that_the_agent_got_past_is_not_blamed():
    record = Record(steps={"1": Step("Bash", "make", "no", True), "2": Step("Bash", "just")})
    after = {"a": TrialResult("a", 0, failed_tool_calls=1, trace=trace_of(record, [], {}))}

    assert "most often by silent_failure" in distil("Baseline", "baseline", {}, after, Direction())


def test_lower_may_be_better():
    assert "It mended: “slow”" in distil("", "keep", trial("a", 9, "slow"), trial("a", 2), Direction(True))


def test_nothing_measured_teaches_nothing():
    assert distil("Add a date", "crash", BEFORE, {}, Direction()) == ""


@pytest.mark.parametrize(("reply", "ending"), [("Dates help.", "Dates help."), ((503, "away"), "found”")])
def test_the_judge_adds_a_reason_when_it_can(reply, ending):
    with model_server(lambda request: reply) as server:
        judge = ModelSpec("openai:gpt-4.1", server.base_url)
        lesson = lesson_for("Add a date", "discard", BEFORE, AFTER, Direction(), judge, WATCHER)

    assert lesson.text.endswith(ending)
    assert "make: not found" in str(server.requests[0])
