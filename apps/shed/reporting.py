"""Shed's results as JSON and as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from apps.core.numbers import format_score
from apps.core.text import counted, one_line, shorten
from apps.experiments.models import Run
from apps.experiments.rules.exercise import cannot_judge
from apps.shed.inventory import Item
from apps.shed.models import Removal
from apps.shed.rules.ablation import UNTESTED
from apps.shed.rules.candidates import Candidate
from apps.shed.rules.components import FILE
from apps.shed.tally import tally


def of_run(run: Run) -> dict[str, Any]:
    return {
        "branch": run.branch or None,
        "candidates": [_candidate(removal) for removal in run.removals.order_by("path", "pk")],
        "verdict": run.verdict or "unchanged",
        "baseline": run.baseline_score,
        "score": run.score,
        "interval": run.interval,
        "tokens_saved": tally(run).tokens,
        "stopped": run.stopped or "interrupted",
        "explanation": run.explanation,
    }


def of_survey(items: Sequence[Item], candidates: Sequence[Candidate]) -> dict[str, Any]:
    removals = sorted(map(Removal.of, candidates), key=lambda removal: removal.path)
    inventory = [
        {
            **{key: getattr(item, key) for key in ("kind", "name", "path", "tokens", "uses", "age_days")},
            "line": item.line or None,
            "flags": list(dict.fromkeys(flag.kind for flag in item.flags)),
        }
        for item in items
    ]
    return {"run": None, "branch": None, "candidates": [*map(_candidate, removals)], "inventory": inventory}


def inventory_lines(items: Sequence[Item]) -> Iterator[str]:
    for item in items:
        age = f", {counted(item.age_days, 'day')} old" if item.age_days is not None else ""
        name = item.place if item.name == item.path else f"{shorten(item.name, 60)} ({item.place})"
        yield f"{item.kind:13}{name}: {counted(item.tokens, 'token')}, {item.use}{age}"


def candidate_lines(candidates: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if not candidates:
        yield "There is no candidate for removal."
    for each in candidates:
        part = f", “{shorten(each['title'], 60)}”" if each["kind"] != FILE else ""
        facts = [counted(each["tokens"], "token")] if each["tokens"] else []
        if each["contribution"] is not None:
            facts.append(f"contributes {format_score(each['contribution'], digits=3, signed=True)}")
        yield f"{each['outcome']:13}{one_line(each['path'])}{part}{': ' * bool(facts)}{', '.join(facts)}"
        notes = [each["reason"] * bool(each["flags"]), each["explanation"]]
        if each["exercised"] is False and each["explanation"] != cannot_judge(each["path"]):
            notes.append("The cases never exercised it.")
        if note := " ".join(filter(None, notes)):
            yield f"{'':13}{note}"


def _candidate(removal: Removal) -> dict[str, Any]:
    return {
        "path": removal.path,
        "reason": removal.reason,
        "outcome": removal.outcome,
        "kind": removal.kind,
        "title": removal.title or None,
        "line": removal.component.line or None,
        "tokens": removal.tokens,
        "flags": removal.flags,
        "explanation": removal.explanation,
        "contribution": removal.contribution,
        "interval": removal.interval,
        "exercised": None if removal.outcome == UNTESTED and removal.is_exercised else removal.is_exercised,
    }
