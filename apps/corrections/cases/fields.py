"""A correction as the fields of a case, for each kind of subject."""

from collections.abc import Mapping, Sequence
from typing import Any

from apps.cases.case import MODEL_WRITTEN, Case, as_text
from apps.cases.template import PLACEHOLDER
from apps.corrections.rules.wanted import assertions_for, label_wanted
from apps.targets.schema import Target

MARK = "correction"  # the field that ties a case to its message
COLUMN = "__metadata:"  # in a promptfoo table, any other column would be a variable
EXPECTATION = 'The result avoids the mistake that the user corrected in an earlier attempt by saying: "{}"'
OPTIONAL = {"id", "split", "required", "commit", "base_commit", "wanted", MARK, MODEL_WRITTEN}
GRADING = ("expected", "assert", "expectations")


def grading(target: Target, cases: Sequence[Case], words: str, answered: str) -> dict[str, Any]:
    """Empty when only a judge could check the correction, and there is none."""
    subject = target.evaluator
    label = None if subject.agent else label_wanted(words, _labels(cases), answered)
    answer = {"expected": label} if label else {}
    if subject.command:
        return {**answer, "wanted": words}
    if answer:
        return answer
    if target.judge or not subject.is_embedded:
        return {"expectations": [EXPECTATION.format(words)]}
    return {"assert": assertions} if (assertions := assertions_for(words)) else {}


def missing(target: Target, cases: Sequence[Case], fields: Mapping[str, Any]) -> list[str]:
    """What a person must supply. A command may crash on a case that lacks what all the others have."""
    if target.evaluator.command:
        needed = [name for case in cases[:1] for name in case.fields if name not in OPTIONAL]
        needed = [name for name in needed if all(name in case.fields for case in cases)]
    else:
        needed = PLACEHOLDER.findall(target.evaluator.template)
        needed += ["expected"] * (not any(name in fields for name in GRADING))
    return [name for name in dict.fromkeys(needed) if name not in fields]


def provenance(cases: Sequence[Case], mark: str, commit: str) -> dict[str, Any]:
    facts = {MARK: mark, **({"commit": commit} if commit else {})}
    if not cases or "vars" not in {*cases[-1].implied, *cases[-1].fields}:
        return facts
    if "vars" in cases[-1].fields:
        return {"metadata": facts}
    return {COLUMN + name: value for name, value in facts.items()}


def mark_of(case: Case) -> str:
    metadata = case.fields.get("metadata")
    found = {**(metadata if isinstance(metadata, dict) else {}), **case.fields}
    return as_text(found.get(MARK) or found.get(COLUMN + MARK))


def _labels(cases: Sequence[Case]) -> list[str]:
    answers = (answer for case in cases for answer in case.answers)
    return list({answer.casefold(): answer for answer in answers if len(answer.split()) <= 3}.values())
