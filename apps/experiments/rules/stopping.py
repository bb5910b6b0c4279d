"""The rules that end a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from apps.experiments.config.schema import Budget

IDLE_CALLS = 3
SAME_CRASHES, ANY_CRASHES = 3, 5


@dataclass(frozen=True)
class Attempt:
    """One earlier call of the proposer."""

    number: int
    description: str
    status: str  # keep, discard, crash, or empty when it changed nothing
    explanation: str = ""
    score: float | None = None
    proposer: str = ""
    keys: Sequence[str] = ()  # what a built-in proposer tried, so that it tries something else


@dataclass(frozen=True)
class Spend:
    trials: int
    usd: float
    seconds: float
    usd_per_trial: float
    seconds_per_trial: float


def affords(budget: Budget, spend: Spend, trials: int) -> bool:
    """Whether that many more trials fit, at what trials have cost so far."""
    return (
        (budget.trials is None or spend.trials + trials <= budget.trials)
        and (budget.usd is None or spend.usd + trials * spend.usd_per_trial <= budget.usd + 1e-9)
        and (budget.minutes is None or spend.seconds + trials * spend.seconds_per_trial < budget.minutes * 60)
    )


def is_exhausted(attempts: Sequence[Attempt]) -> bool:
    return len(_streak(attempts, "empty")) >= IDLE_CALLS


def failing_cause(attempts: Sequence[Attempt]) -> str | None:
    """A few crashes may be the candidates' fault. The same one again and again is not."""
    causes = [attempt.explanation for attempt in _streak(attempts, "crash")]
    repeats = len(causes) >= SAME_CRASHES and len(set(causes[:SAME_CRASHES])) == 1
    return causes[0] if repeats or len(causes) >= ANY_CRASHES else None


def _streak(attempts: Sequence[Attempt], status: str) -> list[Attempt]:
    return list(takewhile(lambda attempt: attempt.status == status, reversed(attempts)))
