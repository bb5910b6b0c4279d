"""The five system metrics of a set of trials."""

import statistics

from apps.core.numbers import format_milliseconds, format_score, format_usd, total_cost
from apps.search.scores import Direction
from apps.trials.types import Results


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
