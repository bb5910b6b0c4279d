"""What a run has spent, and what the rest of its budget will buy at the prices seen so far."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Count

from apps.targets.prices import unknown_cost
from apps.trials.models import Trial, TrialRun
from apps.trials.types import BatchResult

SPENDING = ("trials_spent", "known_usd", "has_unknown_cost", "seconds", "trial_usd", "trial_seconds")
ROUNDING_USD = 1e-9


class BudgetTracker:
    """Call `charge`, `book` and `settle` inside a job transaction. Times are by the wall clock."""

    def __init__(self, run: TrialRun) -> None:
        self._run, self._limits = run, run.settings.budget
        self._clock = time.monotonic()
        self.in_flight = 0  # trials that are counted, and whose price is not known yet
        # A call that crashes at once costs nothing, so only trials with a score say what one costs.
        counts = Trial.objects.filter(run=run.pk, cached=False).aggregate(
            all=Count("pk"), priced=Count("cost_usd")
        )
        self._scored: int = counts["all"]
        self._priced: int = counts["priced"]
        # These count towards the dollar limit as much as an average trial.
        self._unpriced: int = self._scored - self._priced
        self.missing_price = ""  # why the run must pause before it spends more

    def charge(self, usd: float | None = 0.0) -> None:
        """Adds the time since the last charge, and these dollars. None is an unknown price."""
        run, now = self._run, time.monotonic()
        elapsed, self._clock = now - self._clock, now
        run.seconds += elapsed
        run.trial_seconds += elapsed if self.in_flight else 0
        run.known_usd += usd or 0
        if usd is None:
            run.has_unknown_cost = True
            self._ask_for_price("proposer", "judge")
        run.save(update_fields=SPENDING)

    def book(self, trials: int) -> None:
        """Before the call, so that neither a crash nor Stop can hide trials from the budget."""
        self._run.trials_spent += trials
        self.charge()
        self.in_flight += trials

    def settle(self, booked: int, batch: BatchResult) -> None:
        """A trial that was begun stays counted, whatever became of it, unless an outage prevented it."""
        if batch.outage or not batch.began:
            self._run.trials_spent -= booked - len(batch.results)
        unpriced = sum(result.cost_usd is None for result in batch.scored)
        self._scored += len(batch.scored)
        self._priced += len(batch.scored) - unpriced
        # A call that was cut short may not have said what it cost. No price would mend that, so it is no
        # reason to pause.
        self._unpriced += unpriced + (batch.wasted_usd is None)
        if unpriced:
            self._ask_for_price("evaluator", "other_evaluator", "judge")
        known = math.fsum([batch.wasted_usd or 0, *(result.cost_usd or 0 for result in batch.results)])
        self._run.trial_usd += known
        self._run.has_unknown_cost |= batch.cost_usd is None
        self.charge(known)
        self.in_flight -= booked

    def _ask_for_price(self, *roles: str) -> None:
        if self._limits.usd is not None and not self.missing_price:
            self.missing_price = unknown_cost(self._run.settings, roles)

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """For downloads and set-up, which do not count against the budget of minutes."""
        started = time.monotonic()
        try:
            yield
        finally:
            self._clock += time.monotonic() - started

    def has_trials(self, trials: int) -> bool:
        return self._limits.trials is None or self._run.trials_spent + trials <= self._limits.trials

    def affordable(self, wanted: int, *, planned: int, reserve: int, timed: bool) -> int:
        """How many of the wanted trials fit beside those planned and reserved. Minutes count if `timed`."""
        if self._limits.usd is not None and not self._priced:
            # One trial tells the price before more are committed to.
            wanted = 0 if planned or self.in_flight else 1
        while wanted and not self._fits(planned + wanted + reserve, timed=timed):
            wanted -= 1
        return wanted

    def trials_left(self) -> float:
        return max(0.0, self._room())

    def trials_per_proposal(self, made: int) -> float:
        """By how much another proposal would lower `trials_left`, at the price of the `made` so far.

        It is infinite when trials are free and the proposal does not fit the budget.
        """
        if not made:
            return 0.0
        run, seconds = self._run, self._seconds
        usd = round(run.known_usd - run.trial_usd, 9) / made
        before = self._room(seconds=seconds)
        after = self._room(extra_usd=usd, seconds=seconds + (seconds - run.trial_seconds) / made)
        return 0.0 if before == after else before - after

    def share_spent(self) -> float:
        limits, share = self._limits, 0.0
        for spent, limit in (
            (self._run.trials_spent, limits.trials),
            (self._usd, limits.usd),
            (self._seconds / 60, limits.minutes),
        ):
            if limit is not None and spent > 0:
                share = max(share, spent / limit if limit else 1.0)
        return min(1.0, share)

    @property
    def _usd(self) -> float:
        return self._run.known_usd + (self.in_flight + self._unpriced) * self._usd_per_trial

    @property
    def _seconds(self) -> float:
        return self._run.seconds + time.monotonic() - self._clock

    @property
    def _usd_per_trial(self) -> float:
        return self._run.trial_usd / max(1, self._priced)

    @property
    def _seconds_per_trial(self) -> float:
        return self._run.trial_seconds / max(1, self._scored)

    def _fits(self, trials: int, *, timed: bool) -> bool:
        limits, usd = self._limits, trials * self._usd_per_trial
        # What is free cannot make an overrun worse.
        if limits.usd is not None and usd and self._usd + usd > limits.usd + ROUNDING_USD:
            return False
        seconds = self._seconds + trials * self._seconds_per_trial
        if timed and limits.minutes is not None and seconds >= limits.minutes * 60:
            return False
        return self.has_trials(trials)

    def _room(self, *, extra_usd: float = 0, seconds: float | None = None) -> float:
        """The trials that would fit if `extra_usd` more were spent, and the run had taken `seconds`."""
        limits = self._limits
        rooms = [math.inf if limits.trials is None else float(limits.trials - self._run.trials_spent)]
        if limits.usd is not None and (self._usd_per_trial or extra_usd):
            rooms.append(_buys(limits.usd + ROUNDING_USD - self._usd - extra_usd, self._usd_per_trial))
        if limits.minutes is not None:
            used = self._seconds if seconds is None else seconds
            rooms.append(_buys(limits.minutes * 60 - used, self._seconds_per_trial))
        return min(rooms)


def _buys(amount: float, price: float) -> float:
    if price:
        return amount / price
    return math.inf if amount > 0 else -math.inf
