"""Prompt templates: `{field}` stands for a case's field, and all else is literal."""

import re
from collections.abc import Sequence

from apps.core.errors import InputError
from apps.experiments.cases.case import Case, as_text

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: str, case: Case) -> str:
    return PLACEHOLDER.sub(lambda found: as_text(case.fields.get(found[1])), template)


def template_fault(template: str) -> str | None:
    names = PLACEHOLDER.findall(template)
    if "expected" in names:
        return "{expected} would show the model its answer"
    return None if names else "it must use a field of the case, such as {input}"


def require_fields(template: str, cases: Sequence[Case], name: str) -> None:
    """A model can be scored only on cases that fill the template and have an answer."""
    for case in cases:
        absent = [field for field in PLACEHOLDER.findall(template) if field not in case.fields]
        if absent or not case.answers:
            present = ", ".join(field for field in case.fields if field != "id")
            cause = f"this case has no `{absent[0] if absent else 'expected'}`. Its fields are: {present}."
            raise InputError(cause, name, case.line)
