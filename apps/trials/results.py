"""Trial results, and what is computed from a set of them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from apps.core.numbers import format_milliseconds, format_score, format_usd


@dataclass(frozen=True)
class Result:
    case_id: str
    score: float
    output: str = ""
    feedback: str = ""
    failure_class: str = ""
    cost_usd: float | None = 0.0  # None when a model's price is unknown
    seconds: float = 0.0
    tool_calls: int = 0
    failed_tool_calls: int = 0
    trace: dict[str, Any] = field(default_factory=dict)  # what an agent did; see evaluators/trace.py


Results = Mapping[str, Result]  # by case id


@dataclass(frozen=True)
class Direction:
    minimize: bool = False

    def gain(self, before: float, after: float) -> float:
        """Positive when `after` is better. Rounding in a sum is not a difference."""
        if math.isclose(before, after, rel_tol=1e-12, abs_tol=1e-15):
            return 0.0
        return before - after if self.minimize else after - before

    def passes(self, score: float) -> bool:
        return score <= 0 if self.minimize else score >= 1

    def at_floor(self, results: Results) -> bool:
        """Every case fails outright, so no change could make the score worse."""
        scores = {result.score for result in results.values()}
        # Several cases on one negative score are at the floor of a scale such as -1 to 1.
        floors: set[float] = {1} if self.minimize else {0, min(0, *scores)} if len(results) > 1 else {0}
        return len(scores) == 1 and scores <= floors

    def failures(self, results: Results) -> list[Result]:
        """Worst first. On a scale beyond 0 to 1, whatever trails the best case has room to improve."""
        ranked = sorted(results.values(), key=lambda result: result.score, reverse=self.minimize)
        return [
            each for each in ranked if not self.passes(each.score) or self.gain(each.score, ranked[-1].score)
        ]

    def worsened(self, before: Results, after: Results) -> list[str]:
        return [
            case for case in after if case in before and self.gain(before[case].score, after[case].score) < 0
        ]


def is_pass_fail(groups: Iterable[Iterable[float]]) -> bool:
    return all(score in (0, 1) for scores in groups for score in scores)


def mean_score(results: Results) -> float:
    return math.fsum(result.score for result in results.values()) / len(results)


def total_cost(costs: Iterable[float | None]) -> float | None:
    listed = list(costs)
    return None if None in listed else math.fsum(cost or 0 for cost in listed)


def system_metrics(by_case: Results, direction: Direction) -> dict[str, float | None]:
    """`time_per_task` is in milliseconds. `error_rate` is 0 where no tool was called."""
    results = by_case.values()
    count, cost = len(results), total_cost(result.cost_usd for result in results)
    tool_calls = sum(result.tool_calls for result in results)
    return {
        "task_pass_rate": sum(direction.passes(result.score) for result in results) / count,
        "avg_score": mean_score(by_case),
        "cost_per_task": None if cost is None else cost / count,
        "time_per_task": 1000 * sum(result.seconds for result in results) / count,
        "error_rate": sum(result.failed_tool_calls for result in results) / tool_calls if tool_calls else 0.0,
    }


def format_metric(name: str, value: float | None) -> str:
    """With its unit, where it has one."""
    if value is not None and name == "time_per_task":
        return format_milliseconds(value)
    return format_usd(value) if name == "cost_per_task" else format_score(value)
