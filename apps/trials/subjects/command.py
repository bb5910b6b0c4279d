"""A command as the subject: what it reads, and what its output means.

Anything short of a finite score is a crash, never a zero.
"""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from apps.cases.case import as_text
from apps.core.text import shorten, storable
from apps.sandbox import Outcome
from apps.targets.schema import Target
from apps.trials.diagnosis import known_class
from apps.trials.types import BatchResult, TrialRequest, TrialResult

METRIC = re.compile(r"^[ \t]*METRIC[ \t]+([^\s=]+)[ \t]*=[ \t]*(\S*)", re.MULTILINE)
TEXT_LIMIT = 8000
LARGEST = 1e100  # sums and squares of anything larger could overflow


def stdin_for(requests: Sequence[TrialRequest], target: Target) -> str:
    if target.cases is None:
        return ""
    return "".join(json.dumps({**request.case.fields, "seed": request.seed}) + "\n" for request in requests)


def read_outcome(outcome: Outcome, requests: Sequence[TrialRequest], target: Target) -> BatchResult:
    asked = [request.case.id for request in requests]
    if target.cases is None:
        batch = read_metrics(outcome.masked(outcome.stdout), target.evaluator.metric, asked[0])
    else:
        batch = read_trials(outcome.stdout, asked, outcome.masked)
    crash = outcome.failure(target.evaluator.timeout) or batch.crash
    if batch.crash and outcome.overflowed:
        crash += ", and printed so much that part of its output was dropped"
    log = "\n".join(filter(None, (batch.log, outcome.masked(outcome.stderr.strip()))))
    return replace(batch, log=log, crash=f"The evaluator {crash}." if crash else "")


def read_trials(stdout: str, asked: Collection[str], masked: Callable[[str], str] = str) -> BatchResult:
    """Secrets are masked after parsing, because an id may well hold a variable's value."""
    results: dict[str, TrialResult] = {}
    log, faults = [], []
    for line in stdout.removeprefix("\ufeff").split("\n"):
        record = json_object(line) or {}
        case_id = str(record.get("id", ""))
        if case_id not in asked or "score" not in record:
            log.append(line)
        elif (score := number(record["score"])) is None:
            faults.append(
                f"gave case {case_id} the score {record['score']!r:.40}, which is not a finite number"
            )
        elif case_id in results and results[case_id].score != score:
            # The subject shares stdout with the evaluator, and must not be able to score itself.
            faults.append(f"gave case {case_id} two different scores")
        else:
            results[case_id] = _result(case_id, score, record, masked)
    absent = [case_id for case_id in asked if case_id not in results]
    if absent:
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        faults.append(f"printed no score for case {absent[0]}{others}")
    return BatchResult(
        list(results.values()), masked("\n".join(log).strip()), masked(faults[0] if faults else "")
    )


def read_metrics(stdout: str, primary: str | None, trial: str) -> BatchResult:
    printed = dict(METRIC.findall(stdout.removeprefix("\ufeff")))
    metrics = {name: value for name, text in printed.items() if (value := _parsed(text)) is not None}
    name = primary or next(iter(printed), None)
    if name is None:
        crash = "printed no `METRIC name=number` line"
    elif name not in printed:
        crash = f"printed no `METRIC {name}=number` line"
        if printed:
            crash += f", only {', '.join(printed)}"
    elif not primary and len(printed) > 1:
        crash = f"printed several metrics ({', '.join(printed)}). Name the primary one in `evaluator.metric`"
    elif name not in metrics:
        crash = f"gave {name} the value {printed[name]!r:.40}, which is not a finite number"
    else:
        cost = amount(metrics.get("cost_usd"))
        result = TrialResult(
            trial, metrics[name], output=stdout[-TEXT_LIMIT:], cost_usd=cost, metrics=metrics
        )
        return BatchResult([result], stdout.strip())
    return BatchResult(log=stdout.strip(), crash=crash)


def json_object(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line) if line.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < LARGEST else None


def amount(value: Any) -> float:
    """An optional cost or count: anything but a positive number is nothing."""
    return max(0.0, number(value) or 0.0)


def _parsed(text: str) -> float | None:
    try:
        return number(float(text))
    except ValueError:
        return None


def _result(case_id: str, score: float, record: dict[str, Any], masked: Callable[[str], str]) -> TrialResult:
    output, feedback = (
        storable(shorten(masked(as_text(record.get(key))), TEXT_LIMIT)) for key in ("output", "feedback")
    )
    calls, failed = (int(min(amount(record.get(key)), 1e9)) for key in ("tool_calls", "failed_tool_calls"))
    return TrialResult(
        case_id,
        score,
        output,
        feedback,
        known_class(record.get("failure_class")),
        amount(record.get("cost_usd")),
        tool_calls=max(calls, failed),
        failed_tool_calls=failed,
    )
