"""A slot's side of an errand. It reads the database and its own data folder, never the user's repository."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache, partial

from apps.core.errors import OutageError, OvergraftError
from apps.experiments.crew.calls import Answer, Call, Draft, perform
from apps.experiments.crew.wire import decode, encode
from apps.experiments.crew.workshop import Workshop, sandbox_of
from apps.experiments.models import Errand, Run
from apps.experiments.proposers.base import Brief
from apps.jobs.context import Interruption, JobContext
from apps.sandbox.call import Sandbox
from apps.trials.remote import packs as parcels
from apps.trials.remote.dispatch import EVALUATOR

RECENT_RUNS = 8


def serve(job: JobContext) -> None:
    errand = Errand.objects.filter(part=job.job)
    role, request, run_id, created_at = errand.values_list("role", "request", "run", "run__created_at").get()
    set_up = partial(_set_up, run_id, created_at, job)
    if role == EVALUATOR:
        _evaluate(set_up, decode(Call, request), job)
    else:
        _propose(set_up, decode(Brief, request), job)


def _set_up(run_id: int, created_at: datetime, job: JobContext, commit: str) -> Workshop:
    run, sandbox = _equipped(run_id, created_at)
    workshop = Workshop(run, sandbox, job)
    parcels.receive(run, workshop.store, commit)
    return workshop


@lru_cache(maxsize=RECENT_RUNS)
def _equipped(run_id: int, created_at: datetime) -> tuple[Run, Sandbox]:
    """Slots read only what a run froze. The time tells runs apart where a restore has reused an id."""
    run = Run.objects.defer(None).get(pk=run_id, created_at=created_at)
    return run, sandbox_of(run)


def _evaluate(set_up: Callable[[str], Workshop], call: Call, job: JobContext) -> None:
    try:
        workshop = set_up(call.commit)
        run, evaluator = workshop.run, workshop.evaluator()
        if not run.settings.evaluator.command:  # a command's checkout is prepared as it is borrowed
            evaluator.prepare(call.commit if call.commit == run.other_commit else run.base_commit)
        job.check()
    except (OvergraftError, OSError, Interruption):
        _keep(job, Answer(began=False))
        raise
    perform(evaluator, call, partial(_keep, job))


def _propose(set_up: Callable[[str], Workshop], brief: Brief, job: JobContext) -> None:
    try:
        draft = Draft(set_up(brief.parent).proposer().propose(brief))
    except OutageError as error:
        draft = Draft(outage=str(error))
    _keep(job, draft)


def _keep(job: JobContext, answer: Answer | Draft) -> None:
    with job.transaction():
        Errand.objects.filter(part=job.job).update(answer=encode(answer))
