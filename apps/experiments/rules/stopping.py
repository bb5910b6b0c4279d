"""The rules that end a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from apps.experiments.config.schema import Budget

IDLE_CALLS = 3
SAME_CRASHES, ANY_CRASHES = 3, 5
REFUSALS = 20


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
    usd_per_proposal: float
    seconds_per_proposal: float


def affords(budget: Budget, spend: Spend, trials: int, proposals: int = 0) -> bool:
    """Whether that much more fits, at what trials and proposals have cost so far."""
    usd = trials * spend.usd_per_trial + proposals * spend.usd_per_proposal
    seconds = trials * spend.seconds_per_trial + proposals * spend.seconds_per_proposal
    return (
        (budget.trials is None or spend.trials + trials <= budget.trials)
        # What is free cannot make an overrun worse.
        and (budget.usd is None or not usd or spend.usd + usd <= budget.usd + 1e-9)
        and (budget.minutes is None or spend.seconds + seconds < budget.minutes * 60)
    )


def is_exhausted(attempts: Sequence[Attempt]) -> bool:
    return len(_streak(attempts, "empty")) >= IDLE_CALLS


def failing_cause(attempts: Sequence[Attempt], budget: Budget) -> str | None:
    """A few crashes may be the candidates' fault. The same one again and again is not."""
    causes = [attempt.explanation for attempt in _streak(attempts, "crash")]
    # A budget that ends sooner must not hide that nothing ever worked.
    enough = 2 if len(causes) == budget.experiments else SAME_CRASHES
    if len(causes) >= ANY_CRASHES or (len(causes) >= enough and len(set(causes[:enough])) == 1):
        return causes[0]
    # Proposals that are never measured use no trials, so a budget of trials would never end them.
    unmeasured = [attempt for attempt in attempts[-REFUSALS:] if attempt.score is None]
    if budget.experiments is None and len(unmeasured) == REFUSALS:
        return f"None of the last {REFUSALS} proposals could be measured. {unmeasured[-1].explanation}"
    return None


def _streak(attempts: Sequence[Attempt], status: str) -> list[Attempt]:
    return list(takewhile(lambda attempt: attempt.status == status, reversed(attempts)))
