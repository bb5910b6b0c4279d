"""Makes a run's trials and proposals, within the budget. Each call's trials are stored as it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apps.core.errors import WorkError
from apps.experiments.cases.case import Case
from apps.experiments.crew import trials
from apps.experiments.crew.batching import Backlog
from apps.experiments.crew.cache import Cache
from apps.experiments.crew.calls import TrialKey, perform
from apps.experiments.crew.purse import Purse
from apps.experiments.crew.trials import Order, clipped
from apps.experiments.engine.bench import Bench
from apps.experiments.models import Experiment, Trial
from apps.experiments.proposers.base import Brief, Idea
from apps.experiments.rules.results import Result
from apps.providers.model import OutageError

__all__ = ["BudgetSpentError", "CrashError", "Meter", "Order", "Outcome", "clipped"]


class BudgetSpentError(Exception):
    pass


class CrashError(WorkError):
    pass


@dataclass(frozen=True)
class Outcome:
    results: dict[TrialKey, Result] = field(default_factory=dict)
    crashes: dict[str, str] = field(default_factory=dict)  # the cause, by commit


class Meter:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._run, self._job = bench, bench.run, bench.job
        self._purse, self._cache = Purse(bench.run), Cache(bench.run, bench.store.git)

    def run(self, orders: Sequence[Order], purpose: str, *, doing: str, reserve: int = 0) -> Outcome:
        """`reserve` is the number of trials that must still fit in the budget afterwards."""
        return self._fill(orders, purpose, doing, reserve, all_or_none=True)

    def measure(
        self,
        subject: Experiment,
        cases: Sequence[Case],
        purpose: str,
        *,
        doing: str,
        reserve: int = 0,
        turn: int = 0,
    ) -> dict[str, Result]:
        """For one subject. It makes as many of the trials as fit, and a crash is raised."""
        orders = [Order(subject, case, turn) for case in cases]
        outcome = self._fill(orders, purpose, doing, reserve, all_or_none=False)
        if outcome.crashes:
            raise CrashError(outcome.crashes[subject.commit])
        return {order.case.id: outcome.results[order.key] for order in orders}

    def ideas(self, briefs: Sequence[Brief]) -> list[Idea]:
        """The caller charges each idea's cost as it stores the experiment."""
        return [self._bench.proposer.propose(brief) for brief in briefs]

    def affords(self, trials: int, *, after_proposals: int = 0, timed: bool = True) -> bool:
        """With `after_proposals`, the number made so far, one more of them must fit too."""
        return self._purse.affords(trials, after_proposals=after_proposals, timed=timed)

    def charge(self, usd: float | None = 0.0) -> None:
        """Call inside a job transaction. It also books the time since the last charge."""
        self._purse.charge(usd)

    def trials_left(self) -> float:
        return self._purse.trials_left()

    def share_spent(self) -> float:
        return self._purse.share_spent()

    def trials_per_proposal(self) -> float:
        return self._purse.trials_per_proposal(self._run.experiments.filter(number__gt=0).count())

    def _fill(
        self, orders: Sequence[Order], purpose: str, doing: str, reserve: int, *, all_or_none: bool
    ) -> Outcome:
        run, purse = self._run, self._purse
        outcome = Outcome(trials.stored(run, orders, purpose))
        subjects = {order.subject.pk: order.subject for order in orders}
        backlog = Backlog()
        missing = [order for order in orders if order.key not in outcome.results]
        for call in trials.wanted(run, missing, purpose, self._cache):
            hits = trials.from_cache(run, self._job, call, subjects[call.subject], self._cache)
            outcome.results.update(hits)
            left = [each for each in call.tickets if (call.commit, each.case.id, each.turn) not in hits]
            backlog.put_back(replace(call, tickets=left))
        if backlog and all_or_none and not purse.has_trials(len(backlog) + reserve):
            raise BudgetSpentError
        while backlog:
            self._job.progress(doing, len(outcome.results), len(orders))
            self._job.check()
            call = backlog.take(self._batch_size(len(backlog), purpose, reserve))
            with self._job.transaction():
                purse.book(len(call.tickets))
            answer = perform(self._bench.evaluator, call)
            with self._job.transaction():
                outcome.results.update(trials.record(run, call, answer, subjects[call.subject]))
                purse.settle(len(call.tickets), answer.unmade(call), answer.cost)
            if answer.outage:
                raise OutageError(answer.outage)
            if answer.batch.crash:
                outcome.crashes[call.commit] = answer.batch.crash
                backlog.drop(call.commit)
        return outcome

    def _batch_size(self, waiting: int, purpose: str, reserve: int) -> int:
        target = self._run.settings
        size = min(waiting, target.evaluator.batch_size if target.cases else 1)
        if target.budget.usd is not None and not self._purse.knows_the_price:
            size = 1  # to learn the price before committing to a batch
        # Time was set aside for the verdict. Running a little over it is better than having none.
        while size and not self.affords(size + reserve, timed=purpose != Trial.Purpose.FINAL):
            size -= 1
        if not size:
            raise BudgetSpentError
        return size
