"""What a set of results shows: the eight classes of failure, and the five system metrics."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable

from apps.core.numbers import format_milliseconds, format_score, format_usd, total_cost
from apps.search import Direction
from apps.trials.types import Results, TrialResult

CLASSES = {
    "misunderstanding": "took the task to be something else",
    "missing_tool": "lacked a tool that the task needs",
    "weak_gathering": "did not collect the information that it needed",
    "bad_strategy": "went about the task the wrong way",
    "missing_verification": "did not check its own result",
    "environment": "was stopped by a dependency, a path or a service",
    "silent_failure": "gave a wrong result as if it were right",
    "context_overflow": "had more context than it could handle",
}

# Tried in order against the evaluator's feedback.
SIGNS = {
    "context_overflow": r"context (?:length|window|overflow)|too many tokens|prompt is too long|token limit",
    "missing_tool": r"command not found|(?:unknown|missing|no such) tool|tool .{0,40}(?:not |un)available",
    "environment": r"no such file|ModuleNotFound|ImportError|permission denied|connection refused|timed out",
    "missing_verification": r"(?:not|never|n't|without) (?:verif|validat|check|test|run\w* (?:the )?test)",
    "weak_gathering": r"(?:not|never|n't|without) (?:read|open|search|look|consult|inspect)",
    "misunderstanding": r"misunderst|misinterpret|misread|wrong format|off.topic|not one of",
    "bad_strategy": r"wrong (?:approach|strategy)|brute.force|too many (?:steps|attempts|calls)",
}


def known_class(name: object) -> str:
    """One of the eight however it is spelled, or "" for anything else."""
    plain = re.sub(r"[\s-]+", "_", str(name).strip().lower())
    return plain if plain in CLASSES else ""


def failures(results: Results, direction: Direction) -> list[TrialResult]:
    """Worst first. On a scale beyond 0 to 1, whatever trails the best case has room to improve."""
    ranked = sorted(results.values(), key=lambda result: result.score, reverse=direction.minimize)
    return [
        each
        for each in ranked
        if not direction.passes(each.score) or direction.gain(each.score, ranked[-1].score)
    ]


def classify(failure: TrialResult) -> str:
    """The evaluator's own class wins. A wrong result with no other sign is a silent failure."""
    if failure.failure_class:
        return failure.failure_class
    for name, sign in SIGNS.items():
        if re.search(sign, failure.feedback, re.IGNORECASE):
            return name
    # An agent that went on to a call that worked was not stopped by the one that failed.
    calls = [step["failed"] for step in failure.trace.get("steps", ()) if step["tool"]]
    was_stopped = calls[-1] if calls else failure.failed_tool_calls
    return "environment" if was_stopped else "silent_failure"


def diagnose(failed: Iterable[TrialResult]) -> list[tuple[str, int]]:
    """Classes with their counts, most common first."""
    return Counter(map(classify, failed)).most_common()


def system_metrics(by_case: Results, direction: Direction) -> dict[str, float | None]:
    """`time_per_task` is in milliseconds. `error_rate` is 0 where no tool was called."""
    results = by_case.values()
    count, cost = len(results), total_cost(result.cost_usd for result in results)
    tool_calls = sum(result.tool_calls for result in results)
    return {
        "task_pass_rate": sum(direction.passes(result.score) for result in results) / count,
        "avg_score": statistics.fmean(result.score for result in results),
        "cost_per_task": None if cost is None else cost / count,
        "time_per_task": 1000 * sum(result.seconds for result in results) / count,
        "error_rate": sum(result.failed_tool_calls for result in results) / tool_calls if tool_calls else 0.0,
    }


def format_metric(name: str, value: float | None) -> str:
    """With its unit, where it has one."""
    if value is not None and name == "time_per_task":
        return format_milliseconds(value)
    return format_usd(value) if name == "cost_per_task" else format_score(value)
