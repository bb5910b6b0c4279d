"""The system, memory and skill metrics. The search defines the exploration metrics itself."""

from collections.abc import Callable

from apps.dashboard.health.gauges import FALLING, RISING, STEADY, Definition, Gauge

Judge = Callable[[Gauge], bool | None]
TIMING_NOISE = 0.25


def _trending(*trends: str) -> Judge:
    return lambda gauge: gauge.trend in trends if gauge.trend else None


def _between(low: float, high: float) -> Judge:
    return lambda gauge: low <= (gauge.value or 0) <= high


def _above(least: float) -> Judge:
    return lambda gauge: (gauge.value or 0) > least


def _falling_or_zero(gauge: Gauge) -> bool | None:
    return gauge.value == 0 or _trending(FALLING)(gauge)


def system(*, minimize: bool) -> list[Definition]:
    up = ("increasing or stable", _trending(RISING, STEADY))
    down = ("decreasing or stable", _trending(FALLING, STEADY))
    return [
        Definition("task_pass_rate", "passed tasks / all tasks", *up),
        Definition("avg_score", "mean of the tasks' scores", *(down if minimize else up)),
        Definition("cost_per_task", "total cost / all tasks", *down, unit="$"),
        Definition("time_per_task", "total duration / all tasks", *down, unit="ms", tolerance=TIMING_NOISE),
        Definition("error_rate", "failed tool calls / all tool calls", "decreasing, or 0", _falling_or_zero),
    ]


MEMORY = [
    Definition(
        "memory_churn_rate", "(replaced + removed) / all entries", "0.05 to 0.30", _between(0.05, 0.3)
    ),
    Definition("capacity_utilization", "used / limit", "60% to 90%", _between(0.6, 0.9), unit="%"),
    Definition("review_yield_rate", "saves from reviews / all reviews", "above 0.3", _above(0.3)),
    Definition("promotion_rate", "promoted to rules / all entries", "above 0 per 10 sessions", _above(0)),
    Definition("stale_entries_pruned", "removed entries older than 30 days", "above 0 per review", _above(0)),
]

SKILLS = [
    Definition(
        "skill_invocation_rate", "skill uses / sessions, over 30 days", "increasing", _trending(RISING)
    ),
    Definition(
        "dormant_skill_ratio",
        "skills unused for 30 days / observed skills",
        "below 0.5",
        lambda gauge: (gauge.value or 0) < 0.5,
    ),
    Definition("skill_patch_rate", "commits to a skill / sessions", "above 0 per 20 sessions", _above(0)),
    Definition("new_skills_created", "new skills / sessions", "above 0 per 50 sessions", _above(0)),
]
