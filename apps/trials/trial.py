"""A run's stored trials: those that exist, those that the cache has, and those that a call brings."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from apps.cases.case import Case
from apps.experiments.crew.calls import Answer, Call, Ticket, TrialKey
from apps.experiments.models import Experiment, Run, Trial
from apps.jobs.context import JobContext
from apps.trials.cache import Cache
from apps.trials.results import Result, total_cost

LOG_LIMIT = 50_000
MOST_NAMED_CASES = 500  # in one query


@dataclass(frozen=True)
class Order:
    """With a purpose, it names one trial. `turn` counts a case's repeats from 0."""

    subject: Experiment
    case: Case
    turn: int = 0

    @property
    def key(self) -> TrialKey:
        return self.subject.commit, self.case.id, self.turn


def stored(run: Run, orders: Sequence[Order], purpose: str) -> dict[TrialKey, Result]:
    keys = {order.key for order in orders}
    commits, cases, turns = ({key[part] for key in keys} for part in range(3))
    trials = Trial.objects.filter(run=run, purpose=purpose, commit__in=commits, turn__in=turns)
    if len(cases) <= MOST_NAMED_CASES:
        trials = trials.filter(case_id__in=cases)
    return {key: each.result for each in trials if (key := (each.commit, each.case_id, each.turn)) in keys}


def wanted(run: Run, orders: Sequence[Order], purpose: str, cache: Cache) -> list[Call]:
    """One call for each commit, of any size."""
    subjects: dict[str, int] = {}
    tickets: dict[str, list[Ticket]] = {}
    for order in {order.key: order for order in orders}.values():
        subject, case = order.subject, order.case
        seed = _seed(run.seed, subject.number, purpose, order.turn, case.id)
        is_repeat = order.turn > 0 or purpose == Trial.Purpose.PROBE  # a copy would hide any noise
        ticket = Ticket(case, order.turn, seed, "" if is_repeat else cache.key(subject.commit, case))
        subjects.setdefault(subject.commit, subject.pk)
        tickets.setdefault(subject.commit, []).append(ticket)
    return [Call(subjects[commit], commit, purpose, each) for commit, each in tickets.items()]


def from_cache(
    run: Run, job: JobContext, call: Call, subject: Experiment, cache: Cache
) -> dict[TrialKey, Result]:
    found = cache.find([ticket.cache_key for ticket in call.tickets])
    hits = [(ticket, found[ticket.cache_key]) for ticket in call.tickets if ticket.cache_key in found]
    if not hits:
        return {}
    copies = [(ticket, replace(trial.result, cost_usd=0.0)) for ticket, trial in hits]
    with job.transaction():
        if call.purpose == Trial.Purpose.SEARCH and run.settings.cases is None:
            # A suite's other METRIC lines are kept with the experiment, not with the trial.
            source = Experiment.objects.filter(run=hits[0][1].run_id, commit=hits[0][1].commit).first()
            subject.metrics = source.metrics if source else {}
            subject.save(update_fields=["metrics"])
        return _create(run, call, copies, cached=True)


def record(run: Run, call: Call, answer: Answer, subject: Experiment) -> dict[TrialKey, Result]:
    """Call inside a job transaction."""
    if call.purpose == Trial.Purpose.SEARCH:
        subject.cost_usd = total_cost([subject.cost_usd, answer.cost])
        subject.log = clipped(f"{subject.log}\n{answer.batch.log}".strip())
        subject.metrics = answer.batch.metrics or subject.metrics
        subject.save(update_fields=["cost_usd", "log", "metrics"])
    tickets = {ticket.case.id: ticket for ticket in call.tickets}
    return _create(run, call, [(tickets[each.case_id], each) for each in answer.results], cached=False)


def clipped(log: str) -> str:
    return log if len(log) <= LOG_LIMIT else f"[earlier output left out]\n{log[-LOG_LIMIT:]}"


def _create(
    run: Run, call: Call, made: Sequence[tuple[Ticket, Result]], *, cached: bool
) -> dict[TrialKey, Result]:
    Trial.objects.bulk_create(
        Trial(
            run=run,
            commit=call.commit,
            purpose=call.purpose,
            turn=ticket.turn,
            seed=ticket.seed,
            cached=cached,
            cache_key=ticket.cache_key,
            **asdict(result),
        )
        for ticket, result in made
    )
    return {(call.commit, result.case_id, ticket.turn): result for ticket, result in made}


def _seed(*parts: object) -> int:
    """New for every trial, and the same again for a run with the same seed."""
    return int.from_bytes(hashlib.sha256(repr([str(part) for part in parts]).encode()).digest()[:4]) >> 1
