"""Turns a round's backlog into evaluator calls, here or in other slots, and books what they bring."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from apps.core.errors import OutageError
from apps.experiments.crew.calls import Answer, Call, TrialKey, perform
from apps.experiments.crew.limits import evaluator_limit
from apps.experiments.crew.wire import decode
from apps.experiments.models import Errand, Experiment, Run, Trial
from apps.jobs import leases
from apps.jobs.context import JobContext, Stopped
from apps.search.backend import BudgetSpentError
from apps.trials import trial as trials
from apps.trials.batching import Backlog, call_size, is_worth_sharing
from apps.trials.budget import Purse
from apps.trials.old_base import Evaluator
from apps.trials.remote.dispatch import EVALUATOR, Errands, forget
from apps.trials.results import Result
from apps.trials.store import Store

MOST_LOSSES = 3  # of one trial. Then the coordinator finishes the round itself, and meets any fault
SLOW_ROUND_SECONDS = 20


@dataclass(frozen=True)
class Outcome:
    results: dict[TrialKey, Result] = field(default_factory=dict)
    crashes: dict[str, str] = field(default_factory=dict)  # the cause, by commit


@dataclass
class Round:
    subjects: Mapping[int, Experiment]
    purpose: str = ""
    doing: str = ""
    reserve: int = 0
    outcome: Outcome = field(default_factory=Outcome)
    backlog: Backlog = field(default_factory=Backlog)
    outage: str = ""
    losses: Counter[TrialKey] = field(default_factory=Counter)


class Rounds:
    def __init__(self, run: Run, job: JobContext, store: Store, evaluator: Evaluator, purse: Purse) -> None:
        self._run, self._job, self._evaluator, self._purse = run, job, evaluator, purse
        self._errands = Errands(run, job, store, EVALUATOR)
        self._limit = evaluator_limit(run.settings, run.sandbox, inline=job.job.inline)
        self._seconds_per_trial: float | None = None  # in one slot, as last seen
        config = run.settings.evaluator
        self._may_hint = self._limit == 1 and not config.concurrency and not config.spec

    def play(self, round_: Round) -> None:
        size, found = len(round_.backlog), len(round_.outcome.results)
        try:
            while self._errands or (round_.backlog and not round_.outage):
                self._job.progress(round_.doing, len(round_.outcome.results), found + size)
                self._job.check()
                self._start_calls(round_, size)
                if self._errands:
                    self._collect(round_, self._errands.wait())
        except Stopped:
            self._collect(round_, self._errands.recall())
            raise
        if round_.outage:
            raise OutageError(round_.outage)
        if self._may_hint and size > 1 and size * (self._seconds_per_trial or 0) > SLOW_ROUND_SECONDS:
            self._may_hint = False
            self._job.log("Evaluator calls run one at a time. `evaluator.concurrency` allows more at once.")

    def finish_left_behind(self) -> None:
        """Books the calls of an earlier coordinator. Those under way are waited for, since they are paid."""
        errands = self._errands.left_behind()
        if not errands:
            return
        calls = [decode(Call, errand.request) for errand in errands]
        for errand in errands:
            leases.cancel(errand.part)
        self._purse.in_flight += sum(len(call.tickets) for call in calls)
        self._errands.follow(errands)
        self._job.progress("Waiting for the calls that are under way")
        round_ = Round(self._run.experiments.in_bulk([call.subject for call in calls]))
        while self._errands:
            self._collect(round_, self._errands.wait())

    def _start_calls(self, round_: Round, size: int) -> None:
        target = self._run.settings
        keeps_failing = max(round_.losses.values(), default=0) >= MOST_LOSSES
        is_shared = is_worth_sharing(size, self._seconds_per_trial) and not keeps_failing
        slots = self._errands.slots(self._limit) if is_shared else 1
        most = call_size(
            size, target.evaluator.batch_size if target.cases else 1, slots, self._seconds_per_trial
        )
        calls: list[Call] = []
        while round_.backlog and not round_.outage and len(self._errands) + len(calls) < slots:
            affordable = self._affordable(round_, most, planned=sum(len(call.tickets) for call in calls))
            if not affordable:
                break
            calls.append(round_.backlog.take(affordable))
        if not self._errands and not calls:
            raise BudgetSpentError
        if not self._errands and len(calls) == 1:
            with self._job.transaction():
                self._purse.book(len(calls[0].tickets))
            perform(self._evaluator, calls[0], partial(self._keep, round_, calls[0]))
        elif calls:
            self._errands.ship(call.commit for call in calls)
            with self._job.transaction():
                self._purse.book(sum(len(call.tickets) for call in calls))
                self._errands.send(calls, target.evaluator)

    def _affordable(self, round_: Round, most: int, planned: int) -> int:
        purse, size = self._purse, min(most, len(round_.backlog))
        if self._run.settings.budget.usd is not None and not purse.knows_the_price:
            size = 0 if planned or purse.in_flight else 1  # to learn it before committing to more
        # Time was set aside for the verdict. Running a little over it is better than having none.
        timed = round_.purpose != Trial.Purpose.FINAL
        while size and not purse.affords(planned + size + round_.reserve, timed=timed):
            size -= 1
        return size

    def _collect(self, round_: Round, errands: list[Errand]) -> None:
        if not errands:
            return
        with self._job.transaction():
            for errand in errands:
                lost = Answer(began=bool(errand.part.holder))
                answer = decode(Answer, errand.answer) if errand.answer else lost
                self._book(round_, decode(Call, errand.request), answer)
                if errand.part.error:
                    self._job.log(f"A call of the evaluator was lost. {errand.part.error}")
            forget(errands)

    def _keep(self, round_: Round, call: Call, answer: Answer) -> None:
        with self._job.transaction():
            self._book(round_, call, answer)

    def _book(self, round_: Round, call: Call, answer: Answer) -> None:
        outcome = round_.outcome
        outcome.results.update(trials.record(self._run, call, answer, round_.subjects[call.subject]))
        self._purse.settle(
            len(call.tickets), scored=len(answer.results), unmade=answer.unmade(call), usd=answer.cost
        )
        if answer.results:
            self._job.note_headway()
        round_.outage = round_.outage or answer.outage
        if answer.batch.crash:
            outcome.crashes.setdefault(call.commit, answer.batch.crash)
        if call.commit in outcome.crashes:
            round_.backlog.drop(call.commit)
        elif (rest := call.without(outcome.results)).tickets:
            round_.backlog.add(rest)
            round_.losses.update((call.commit, each.case.id, each.turn) for each in rest.tickets)
        else:
            self._seconds_per_trial = answer.seconds / len(call.tickets)
