"""A new case in the words that its file already uses, so that the file's own tool still reads it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from apps.cases.case import MODEL_WRITTEN, Case, as_list, as_text
from apps.cases.dialects import TRIGGER_NAMES, plain_key
from apps.cases.formats import EXPECTATION_NAMES, INPUT_NAMES
from apps.cases.promptfoo import input_variable
from apps.core.errors import InputError

SYNONYMS = {"input": INPUT_NAMES, "expectations": EXPECTATION_NAMES, "should_trigger": TRIGGER_NAMES}


def key_for(name: str, written: Mapping[str, Any]) -> str:
    """The key under which `written`, a case as its file has it, keeps Overgraft's field `name`."""
    keys = {plain_key(key): key for key in written}
    return next((keys[each] for each in SYNONYMS.get(name, (name,)) if each in keys), name)


def in_style(
    fields: Mapping[str, Any], like: Case, written: Mapping[str, Any], ids: Sequence[str]
) -> dict[str, Any]:
    """The fields, written in the style of `like`, another case of the file, whose record is `written`."""
    if "vars" in like.implied or "vars" in written:
        fields = _as_test(fields, like, is_row="vars" not in written)
    styled = {key_for(name, written): value for name, value in fields.items()}
    id_key = key_for("id", written)
    if id_key in written and id_key not in styled:
        numbered = (re.fullmatch(r"(?:case-)?([0-9]{1,9})", each) for each in ids)
        number = 1 + max((int(found[1]) for found in numbered if found), default=len(ids))
        return {id_key: number if like.id.isdigit() else f"case-{number}", **styled}
    return styled


def _as_test(fields: Mapping[str, Any], like: Case, *, is_row: bool) -> dict[str, Any]:
    test = dict(fields)
    variables = test.pop("vars", {})
    if "input" in test:
        name = input_variable(like.fields.get("vars") or like.get("vars") or {})
        if not name or not isinstance(variables, dict):
            raise InputError(
                "these promptfoo tests have several variables. Give `vars`, and no input.", like.origin.file
            )
        variables = {name: test.pop("input"), **variables}
    assertions = [
        *as_list(test.pop("assert", None)),
        *({"type": "equals", "value": each} for each in as_list(test.pop("expected", None))[:1]),
        *({"type": "llm-rubric", "value": each} for each in as_list(test.pop("expectations", None))),
    ]
    if not is_row:
        metadata = {"metadata": {MODEL_WRITTEN: test.pop(MODEL_WRITTEN)}} if MODEL_WRITTEN in test else {}
        return {"vars": variables, **({"assert": assertions} if assertions else {}), **metadata, **test}
    if "should_trigger" in test or "check" in test:
        raise InputError("a promptfoo table has no column for a trigger or a check.", like.origin.file)
    cells = {f"__expected{number or ''}": _shorthand(each) for number, each in enumerate(assertions)}
    return {**variables, **cells, **test}


def _shorthand(assertion: Any) -> str:
    if not isinstance(assertion, dict):
        return as_text(assertion)
    if extra := {*assertion} - {"type", "value", "threshold"}:
        raise InputError(f"A cell of a promptfoo table cannot hold `{min(map(str, extra))}`.")
    threshold, value = assertion.get("threshold"), assertion.get("value")
    text = ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    cell = as_text(assertion.get("type"))
    if threshold is not None:
        cell += f"({threshold})"
    return f"{cell}: {text}" if text else cell
