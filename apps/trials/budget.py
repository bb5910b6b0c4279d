"""What a run has spent, and what the rest of its budget will buy at the prices seen so far."""

import math
import time

from apps.experiments.models import Run
from apps.experiments.rules.stopping import Spend, affords

SPENDING = ("trials_spent", "known_usd", "has_unknown_cost", "seconds", "trial_usd", "trial_seconds")


class Purse:
    """Call `charge`, `book` and `settle` inside a job transaction. Times are by the wall clock."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._clock = time.monotonic()
        self.in_flight = 0  # trials that are counted, and whose price is not known yet
        # A call that crashes at once costs nothing, so only trials with a score say what one costs.
        self._scored = run.trials.filter(cached=False).count()

    @property
    def knows_the_price(self) -> bool:
        return self._scored > 0

    def charge(self, usd: float | None = 0.0) -> None:
        run, now = self._run, time.monotonic()
        elapsed, self._clock = now - self._clock, now
        run.seconds += elapsed
        run.trial_seconds += elapsed if self.in_flight else 0
        run.known_usd += usd or 0
        run.has_unknown_cost |= usd is None
        run.save(update_fields=SPENDING)

    def book(self, trials: int) -> None:
        """Before the call, so that neither a crash nor Stop can hide trials from the budget."""
        self._run.trials_spent += trials
        self.charge()
        self.in_flight += trials

    def settle(self, trials: int, *, scored: int, unmade: int, usd: float | None) -> None:
        self._scored += scored
        self._run.trials_spent -= unmade
        self._run.trial_usd += usd or 0
        self.charge(usd)
        self.in_flight -= trials

    def has_trials(self, trials: int) -> bool:
        limit = self._run.settings.budget.trials
        return limit is None or self._run.trials_spent + trials <= limit

    def affords(self, trials: int, *, after_proposals: int = 0, timed: bool = True) -> bool:
        budget = self._run.settings.budget
        budget = budget if timed else budget.model_copy(update={"minutes": None})
        return affords(budget, self._spend(after_proposals), trials, proposals=min(1, after_proposals))

    def trials_left(self) -> float:
        return max(0.0, self._room(self._spend(0), proposals=0))

    def trials_per_proposal(self, made: int) -> float:
        """How much one more would lower `trials_left`. Infinite if trials are free and it cannot fit."""
        spend = self._spend(made)
        before, after = self._room(spend, proposals=0), self._room(spend, proposals=min(1, made))
        return 0.0 if before == after else before - after

    def share_spent(self) -> float:
        budget, spend = self._run.settings.budget, self._spend(0)
        used = ((spend.trials, budget.trials), (spend.usd, budget.usd), (spend.seconds / 60, budget.minutes))
        shares = (spent / limit if limit else float(spent > 0) for spent, limit in used if limit is not None)
        return min(1.0, max(shares, default=0.0))

    def _spend(self, proposals: int) -> Spend:
        run, unbooked = self._run, time.monotonic() - self._clock
        paid, made = max(1, self._scored), max(1, proposals)
        seconds = run.seconds + unbooked
        return Spend(
            run.trials_spent,
            run.known_usd + self.in_flight * run.trial_usd / paid,
            seconds,
            usd_per_trial=run.trial_usd / paid,
            seconds_per_trial=run.trial_seconds / paid,
            usd_per_proposal=round(run.known_usd - run.trial_usd, 9) / made,
            seconds_per_proposal=(seconds - run.trial_seconds) / made,
        )

    def _room(self, spend: Spend, proposals: int) -> float:
        budget = self._run.settings.budget
        rooms = [math.inf if budget.trials is None else float(budget.trials - spend.trials)]
        if budget.usd is not None and (spend.usd_per_trial or proposals * spend.usd_per_proposal):
            usd = budget.usd + 1e-9 - spend.usd - proposals * spend.usd_per_proposal
            rooms.append(_buys(usd, spend.usd_per_trial))
        if budget.minutes is not None:
            seconds = budget.minutes * 60 - spend.seconds - proposals * spend.seconds_per_proposal
            rooms.append(_buys(seconds, spend.seconds_per_trial))
        return min(rooms)


def _buys(amount: float, price: float) -> float:
    if price:
        return amount / price
    return math.inf if amount > 0 else -math.inf
