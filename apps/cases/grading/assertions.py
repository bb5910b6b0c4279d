"""Reads assertions as promptfoo writes them, and checks them before a run so that none is skipped."""

import difflib
import math
from collections.abc import Iterator, Sequence
from typing import Any

from apps.cases.case import Case, as_list, as_text
from apps.cases.grading.matchers import GROUP, MATCHERS, RUBRIC, Assertion

TYPES = (*MATCHERS, RUBRIC, GROUP)
INSTEAD = {
    "python": "Run the code as the case's `check` command",
    "javascript": "Run the code as the case's `check` command",
    "similar": "Use llm-rubric: embeddings rate opposite statements as alike",
}
# Each changes what promptfoo would grade, so ignoring one would give another score.
UNSUPPORTED_KEYS = ("transform", "contextTransform", "rubricPrompt")


def assertions_of(case: Case) -> list[Assertion]:
    """With each expectation as a rubric. Raises ValueError for one that cannot be graded."""
    return [*map(parse_assertion, case.assertions), *(Assertion(RUBRIC, text) for text in case.expectations)]


def leaves(assertions: Sequence[Assertion]) -> Iterator[Assertion]:
    for assertion in assertions:
        yield from leaves(assertion.members) if assertion.type == GROUP else [assertion]


def parse_assertion(raw: Any) -> Assertion:
    if not isinstance(raw, dict) or not isinstance(raw.get("type"), str):
        raise ValueError(f"an assertion needs a `type`, such as contains; found {as_text(raw):.80}.")
    name = raw["type"].strip().lower()
    kind = name.removeprefix("not-")
    if kind not in TYPES:
        raise ValueError(f"the assertion type `{name:.80}` is not supported. {_advice(kind)}")
    if key := next((key for key in UNSUPPORTED_KEYS if raw.get(key)), None):
        raise ValueError(f"`{key}` in an assertion is not supported. Use a `check` command.")
    weight = amount(raw.get("weight"), "weight")
    assertion = Assertion(
        kind,
        raw.get("value"),
        negated=name != kind,
        weight=1.0 if weight is None else weight,
        threshold=amount(raw.get("threshold"), "threshold"),
        members=[*map(parse_assertion, as_list(raw.get("assert")))] if kind == GROUP else (),
        reads_files=raw.get("in_files") is True,
        label=as_text(raw.get("text")),
    )
    if fault := _fault(assertion):
        raise ValueError(f"the `{name}` assertion {fault}.")
    return assertion


def amount(value: Any, key: str) -> float | None:
    if value is None:
        return None
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < 1e100:
        raise ValueError(f"`{key}` must be a number of 0 or more; found {as_text(value):.40}.")
    return number


def _fault(assertion: Assertion) -> str | None:
    if assertion.type == GROUP:
        return None if any(each.weight for each in assertion.members) else "needs assertions under `assert`"
    if assertion.type == RUBRIC:
        return None if as_text(assertion.value).strip() else "needs a `value`"
    return MATCHERS[assertion.type].fault(assertion)


def _advice(kind: str) -> str:
    if kind in INSTEAD:
        return f"{INSTEAD[kind]}."
    if close := difflib.get_close_matches(kind, TYPES, 1, 0.8):
        return f"Did you mean `{close[0]}`?"
    return f"The types are {', '.join(TYPES)}."
