"""From a case's separate tests to its one score."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apps.cases.case import Case, as_text
from apps.cases.grading.judge import Verdict
from apps.cases.grading.matchers import GROUP, MATCHERS, RUBRIC, Assertion, plain_answer, plain_name
from apps.cases.grading.observation import Observation


@dataclass(frozen=True)
class Mark:
    score: float  # 1 passes
    feedback: str  # why not
    weight: float = 1.0
    label: str = ""  # what was tested, such as an assertion, a check or a test's id
    output: str = ""  # all that it printed, masked
    parts: Sequence["Mark"] = ()  # a result for each of its tests
    flags: Sequence[str] = ()  # each attempt to bend the grading, as a sentence


def combined(marks: Sequence[Mark], threshold: float | None) -> Mark:
    """The weighted mean, or a full pass where that reaches the threshold."""
    mean = math.fsum(mark.score * mark.weight for mark in marks) / math.fsum(mark.weight for mark in marks)
    feedback = "\n".join(mark.feedback for mark in marks if mark.score < 1 and mark.weight)
    return Mark(1.0 if threshold and round(mean, 12) >= threshold else mean, feedback)


def answer_mark(case: Case, seen: Observation) -> Mark:
    given = {plain_answer(seen.output), plain_answer(seen.output.strip().partition("\n")[0])}
    wanted = " or ".join(case.answers)
    is_right = bool(given & {*map(plain_answer, case.answers)})
    return Mark(is_right, f"Expected {wanted}.", label=f"The answer is {wanted}")


def trigger_mark(case: Case, seen: Observation) -> Mark:
    """Marks whether the skill was invoked as the case expects. If the case names no skill, any counts."""
    names, invoked = {*map(plain_name, case.skills)}, {*map(plain_name, seen.skills)}
    fired = invoked & names if names else invoked
    if not case.should_trigger:
        feedback = f"The skill {', '.join(sorted(fired))} was invoked, and should not have been."
        return Mark(not fired, feedback, label="The skill is not invoked")
    others = f" Invoked instead: {', '.join(sorted(invoked))}." if invoked else ""
    feedback = f"The skill was not invoked, and should have been.{others}"
    return Mark(bool(fired), feedback, label="The skill is invoked")


def assertion_mark(assertion: Assertion, seen: Observation, verdicts: Iterator[Verdict]) -> Mark:
    """Marks one assertion. Each rubric in it takes the judge's next verdict from `verdicts`."""
    marks = []
    if assertion.type == GROUP:
        marks = [assertion_mark(member, seen, verdicts) for member in assertion.members]
        group = combined(marks, assertion.threshold)
        if not assertion.negated:
            return Mark(group.score, group.feedback, assertion.weight, label=str(assertion), parts=marks)
        holds, detail = group.score >= 1, ""
    elif assertion.type == RUBRIC:
        verdict = next(verdicts)
        holds = verdict.passed if assertion.threshold is None else verdict.score >= assertion.threshold
        detail = verdict.evidence
    else:
        holds = MATCHERS[assertion.type].holds(assertion, seen)
        detail = _measured(assertion.type, seen)
    feedback = f"Not met: {assertion} ({detail})" if detail else f"Not met: {assertion}"
    is_met = holds != assertion.negated
    return Mark(is_met, feedback, assertion.weight, label=str(assertion), output=detail, parts=marks)


def _measured(kind: str, seen: Observation) -> str:
    return {
        "cost": f"it cost ${as_text(seen.cost_usd)}",
        "latency": f"it took {seen.seconds * 1000:.0f} ms",
        "skill-used": f"invoked: {', '.join(seen.skills) or 'none'}",
        "trajectory:tool-used": f"called: {', '.join(dict.fromkeys(seen.tools)) or 'none'}",
    }.get(kind, "")
