"""Notices a change that copies from the cases instead of generalising."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from apps.cases.case import Case

GRADER_FIELD = re.compile(r"expect|answer|assert|pattern|regex|contains|match|rubric", re.IGNORECASE)
SHORTEST_INPUT, SHORTEST_ANSWER = 12, 4


def copied_cases(before: str, after: str, cases: Sequence[Case]) -> list[str]:
    """Ids of cases whose input, or an answer that is theirs alone, is new in the text.

    An answer that several cases share is a label, which a good instruction may well mention.
    """
    old, new = _plain(before), _plain(after)
    graded = {case.id: {*_grader_texts(case)} for case in cases}
    uses = Counter(text for texts in graded.values() for text in texts)
    copied = []
    for case in cases:
        texts = [text for text in graded[case.id] if uses[text] == 1 and len(text) >= SHORTEST_ANSWER]
        if len(case.input) >= SHORTEST_INPUT:
            texts.append(_plain(case.input))
        if any(text in new and text not in old and _stands_alone(text, new) for text in texts):
            copied.append(case.id)
    return copied


def graded_fields(case: Case) -> dict[str, Any]:
    """The fields that say what a good result is, as opposed to what the subject is asked."""
    fields = {**case.fields, **case.implied}
    return {name: value for name, value in fields.items() if GRADER_FIELD.search(name)}


def _grader_texts(case: Case) -> Iterator[str]:
    yield from map(_plain, case.fail_to_pass)
    for name, value in case.fields.items():
        if GRADER_FIELD.search(name):
            yield from map(_plain, _leaves(value))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif not isinstance(value, bool | None):
        yield str(value)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _stands_alone(text: str, within: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(text)}(?!\w)", within) is not None
