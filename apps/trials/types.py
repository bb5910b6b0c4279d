"""What is asked of a trial, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.cases.case import Case
from apps.core.numbers import total_cost


@dataclass(frozen=True)
class TrialRequest:
    """One candidate on one case."""

    commit: str
    case: Case
    seed: int
    purpose: str = "search"
    turn: int = 0  # counts the repeats of this case for this purpose
    cache_key: str = (
        ""  # made with the request, since the evaluator may have changed by the time it is stored
    )


@dataclass(frozen=True)
class TrialResult:
    case_id: str
    score: float
    output: str = ""
    feedback: str = ""
    failure_class: str = ""
    cost_usd: float | None = 0.0  # None when a model's price is unknown
    seconds: float = 0.0
    tool_calls: int = 0
    failed_tool_calls: int = 0
    trace: dict[str, Any] = field(default_factory=dict)  # what an agent did; see traces.py
    metrics: dict[str, float] = field(default_factory=dict)  # every METRIC line of a whole suite


@dataclass(frozen=True)
class BatchResult:
    """What came of one call of the evaluator, which takes several requests for one commit.

    Without a `crash`, a request that has no result was cut short, and may be asked for again.
    """

    results: Sequence[TrialResult] = ()
    log: str = ""
    crash: str = ""  # the candidate's or the evaluator's fault. The results then only say what was paid
    outage: str = ""  # a provider or a sandbox stayed away, which is nobody's fault
    interrupted: bool = False  # by Stop, or because the process must let the job go
    wasted_usd: float | None = 0.0  # paid for trials that got no score
    seconds: float = 0.0
    began: bool = True

    @property
    def cost_usd(self) -> float | None:
        return total_cost([self.wasted_usd, *(result.cost_usd for result in self.results)])

    @property
    def scored(self) -> Sequence[TrialResult]:
        return () if self.crash else self.results


Results = Mapping[str, TrialResult]  # by case id


def scores_in(results: Results) -> dict[str, float]:
    return {case: result.score for case, result in results.items()}
