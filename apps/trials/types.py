"""What is asked of a trial, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.cases.case import Case
from apps.core.numbers import total_cost
from apps.search import Purpose


@dataclass(frozen=True)
class TrialRequest:
    """One candidate on one case."""

    commit: str
    case: Case
    seed: int
    purpose: str = Purpose.SEARCH
    turn: int = 0  # counts the repeats of this case for this purpose
    # It is made with the request, since the evaluator may have changed by the time that the trial is stored.
    cache_key: str = ""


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
    trace: dict[str, Any] = field(default_factory=dict)  # a digest of what an agent did; see traces.py
    metrics: dict[str, float] = field(default_factory=dict)  # every METRIC line of a whole suite
    grading_usd: float = 0.0  # the judge's known share of `cost_usd`
    steps: int = 0  # of an agent's whole transcript, what it said included
    flags: list[str] = field(default_factory=list)  # each attempt to bend the grading, as a sentence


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
    records: Mapping[str, bytes] = field(default_factory=dict)  # packed, by case id; see records.py
    crash_record: bytes = b""
    crashed_case: str = ""  # empty when the crash was the whole batch's

    @property
    def cost_usd(self) -> float | None:
        return total_cost([self.wasted_usd, *(result.cost_usd for result in self.results)])

    @property
    def scored(self) -> Sequence[TrialResult]:
        return () if self.crash else self.results


Results = Mapping[str, TrialResult]  # by case id


def scores_in(results: Results) -> dict[str, float]:
    return {case: result.score for case, result in results.items()}
