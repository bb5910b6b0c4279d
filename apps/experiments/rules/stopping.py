"""What a search has tried and spent, and whether its budget has room for more."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.targets.schema import Budget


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
