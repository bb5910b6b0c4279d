"""Measures a commit on cases, within the budget. Each call's trials are stored as it returns."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from apps.core.errors import WorkError
from apps.experiments.cases.case import Case
from apps.experiments.engine.bench import Bench
from apps.experiments.evaluators.base import Batch, Request
from apps.experiments.models import Experiment, Trial
from apps.experiments.records import results_of
from apps.experiments.rules.results import Result, total_cost
from apps.experiments.rules.stopping import Spend, affords

LOG_LIMIT = 50_000
SPENDING = ("trials_spent", "known_usd", "has_unknown_cost", "seconds", "trial_usd", "trial_seconds")


class BudgetSpentError(Exception):
    pass


class CrashError(WorkError):
    pass


class Meter:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._run, self._job = bench, bench.run, bench.job
        self._clock = time.monotonic()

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
        """`reserve` is the number of trials that must still fit in the budget afterwards."""
        results = results_of(self._run, subject.commit, purpose, turn)
        while waiting := [case for case in cases if case.id not in results]:
            self._job.progress(doing, len(cases) - len(waiting), len(cases))
            self._job.check()
            batch = waiting[: self._batch_size(len(waiting), purpose, reserve)]
            results |= self._call(subject, batch, purpose, turn)
        return {case.id: results[case.id] for case in cases}

    def affords(self, trials: int, *, after_proposals: int = 0, timed: bool = True) -> bool:
        """With `after_proposals`, the number made so far, one more of them must fit too."""
        run, budget = self._run, self._run.settings.budget
        paid, made = max(1, run.trials_spent), max(1, after_proposals)
        seconds = run.seconds + time.monotonic() - self._clock
        spend = Spend(
            run.trials_spent,
            run.known_usd,
            seconds,
            usd_per_trial=run.trial_usd / paid,
            seconds_per_trial=run.trial_seconds / paid,
            usd_per_proposal=round(run.known_usd - run.trial_usd, 9) / made,
            seconds_per_proposal=(seconds - run.trial_seconds) / made,
        )
        budget = budget if timed else budget.model_copy(update={"minutes": None})
        return affords(budget, spend, trials, proposals=min(1, after_proposals))

    def charge(self, usd: float | None = 0.0) -> None:
        """Call inside a job transaction. It also books the time since the last charge."""
        run, now = self._run, time.monotonic()
        run.seconds, self._clock = run.seconds + now - self._clock, now
        run.known_usd += usd or 0
        run.has_unknown_cost |= usd is None
        run.save(update_fields=SPENDING)

    def _batch_size(self, waiting: int, purpose: str, reserve: int) -> int:
        target = self._run.settings
        size = min(waiting, target.evaluator.batch_size if target.cases else 1)
        if target.budget.usd is not None and not self._run.trials_spent:
            size = 1  # to learn the price before committing to a batch
        # Time was set aside for the verdict. Running a little over it is better than having none.
        while size and not self.affords(size + reserve, timed=purpose != Trial.Purpose.FINAL):
            size -= 1
        if not size:
            raise BudgetSpentError
        return size

    def _call(self, subject: Experiment, cases: Sequence[Case], purpose: str, turn: int) -> dict[str, Result]:
        run = self._run
        seeds = {case.id: _seed(run.seed, subject.number, purpose, turn, case.id) for case in cases}
        # Counted first, so that neither a crash nor Stop can hide trials from the budget.
        with self._job.transaction():
            run.trials_spent += len(cases)
            self.charge()
        started = time.monotonic()
        batch = self._bench.evaluator.evaluate(
            subject.commit, [Request(case, seeds[case.id]) for case in cases]
        )
        seconds, cost = time.monotonic() - started, total_cost(result.cost_usd for result in batch.results)
        results = (
            [] if batch.crash else [replace(each, seconds=seconds / len(cases)) for each in batch.results]
        )
        with self._job.transaction():
            Trial.objects.bulk_create(
                Trial(
                    run=run,
                    commit=subject.commit,
                    purpose=purpose,
                    turn=turn,
                    seed=seeds[each.case_id],
                    **asdict(each),
                )
                for each in results
            )
            run.trial_usd, run.trial_seconds = run.trial_usd + (cost or 0), run.trial_seconds + seconds
            self.charge(cost)
            if purpose == Trial.Purpose.SEARCH:
                _note(subject, batch, cost)
        if batch.crash:
            raise CrashError(batch.crash)
        return {result.case_id: result for result in results}


def clipped(log: str) -> str:
    return log if len(log) <= LOG_LIMIT else f"[earlier output left out]\n{log[-LOG_LIMIT:]}"


def _note(subject: Experiment, batch: Batch, cost: float | None) -> None:
    subject.cost_usd = total_cost([subject.cost_usd, cost])
    subject.log = clipped(f"{subject.log}\n{batch.log}".strip())
    subject.metrics = batch.metrics
    subject.save(update_fields=["cost_usd", "log", "metrics"])


def _seed(*parts: object) -> int:
    """New for every trial, and the same again for a run with the same seed."""
    return int.from_bytes(hashlib.sha256(repr([str(part) for part in parts]).encode()).digest()[:4]) >> 1
