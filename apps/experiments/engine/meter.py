"""Makes a run's trials and proposals, within the budget. Each call's trials are stored as it returns."""

from collections.abc import Sequence

from apps.experiments.engine.bench import Bench
from apps.experiments.proposer_calls import Drafts
from apps.search.backend import BudgetSpentError
from apps.trials import trial as trials
from apps.trials.budget import Purse
from apps.trials.cache import Cache
from apps.trials.runner import Outcome, Round, Rounds
from apps.trials.trial import Order


class Meter:
    def __init__(self, bench: Bench) -> None:
        run, job, store = bench.run, bench.job, bench.store
        self._run, self._job = run, job
        self.purse, self._cache = Purse(run), Cache(run, store.git)
        self._rounds = Rounds(run, job, store, bench.evaluator, self.purse)
        self.drafts = Drafts(run, job, store, bench.proposer, self.purse)

    def run(self, orders: Sequence[Order], purpose: str, *, doing: str, reserve: int = 0) -> Outcome:
        """`reserve` is the number of trials that must still fit in the budget afterwards."""
        run = self._run
        results = trials.stored(run, orders, purpose)
        subjects = {order.subject.pk: order.subject for order in orders}
        round_ = Round(subjects, purpose, doing, reserve, Outcome(results))
        missing = [order for order in orders if order.key not in results]
        for call in trials.wanted(run, missing, purpose, self._cache):
            results |= trials.from_cache(run, self._job, call, subjects[call.subject], self._cache)
            round_.backlog.add(call.without(results))
        if round_.backlog and not self.purse.has_trials(len(round_.backlog) + reserve):
            raise BudgetSpentError
        self._rounds.play(round_)
        return round_.outcome
