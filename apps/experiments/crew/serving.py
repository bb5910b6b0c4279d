"""A slot's side of an errand. It reads the database and its own data folder, never the user's repository."""

from functools import partial

from apps.core.errors import OvergraftError
from apps.experiments.crew import parcels
from apps.experiments.crew.calls import Answer, Call, Draft, perform
from apps.experiments.crew.errands import EVALUATOR
from apps.experiments.crew.wire import decode, encode
from apps.experiments.crew.workshop import Workshop
from apps.experiments.models import Errand, Run
from apps.experiments.proposers.base import Brief
from apps.jobs.context import Interruption, JobContext
from apps.providers.model import OutageError


def serve(job: JobContext) -> None:
    errand = Errand.objects.get(part=job.job)
    run = Run.objects.get(pk=errand.run_id)
    if errand.role == EVALUATOR:
        _evaluate(run, decode(Call, errand.request), job)
    else:
        _propose(run, decode(Brief, errand.request), job)


def _evaluate(run: Run, call: Call, job: JobContext) -> None:
    try:
        workshop = Workshop(run, job)
        parcels.receive(run, workshop.store, call.commit)
        evaluator = workshop.evaluator()
        if not run.settings.evaluator.command:  # a command's checkout is prepared as it is borrowed
            evaluator.prepare(run.base_commit)
        job.check()
    except (OvergraftError, OSError, Interruption):
        _keep(job, Answer(began=False))
        raise
    perform(evaluator, call, partial(_keep, job))


def _propose(run: Run, brief: Brief, job: JobContext) -> None:
    workshop = Workshop(run, job)
    parcels.receive(run, workshop.store, brief.parent)
    try:
        draft = Draft(workshop.proposer().propose(brief))
    except OutageError as error:
        draft = Draft(outage=str(error))
    _keep(job, draft)


def _keep(job: JobContext, answer: Answer | Draft) -> None:
    with job.transaction():
        Errand.objects.filter(part=job.job).update(answer=encode(answer))
