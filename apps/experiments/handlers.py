from django.utils.module_loading import import_string

from apps.core.errors import OutageError, WorkError
from apps.core.text import storable
from apps.experiments.kinds import KINDS
from apps.experiments.models import Parcel, Run
from apps.jobs import schedule
from apps.jobs.context import JobContext, Stopped
from apps.jobs.models import Job, Queue, Worker
from apps.jobs.runner import handles

KIND, CALL = "experiments.run", "experiments.call"
DRAFTING = "experiments.draft-cases"


@handles(KIND, queue=Queue.RUNS)
def drive_run(job: JobContext) -> None:
    # Imported here, so that processes which never run the loop start sooner.
    from apps.experiments.engine.bench import set_up
    from apps.experiments.engine.context import RunLab
    from apps.repos import trust
    from apps.targets.trust_requests import trust_requests

    run = Run.objects.get(pk=job.job.arguments["run"])
    trust.require(run.repository, trust_requests([run.settings]))  # it may have been withdrawn in the queue
    for warning in run.warnings:
        job.log(f"warning: {warning}")
    job.progress("Preparing")
    try:
        import_string(KINDS[run.kind].program)(RunLab(set_up(run, job)))
    except OutageError as outage:  # no verdict can be had now, so the run stays in its phase
        with job.transaction():
            run.stopped, run.error = "interrupted", storable(str(outage))
            run.save(update_fields=["stopped", "error"])
        raise
    if run.stopped == "failing":
        raise WorkError(run.error)
    if run.stopped == "interrupted":
        raise Stopped


def _unmet_need(part: Job, worker: Worker) -> str | None:
    from apps.experiments.crew.wire import decode
    from apps.trials.remote.requirements import Needs

    return decode(Needs, part.arguments["needs"]).obstacle(worker)


@handles(CALL, queue=Queue.CALLS, obstacle=_unmet_need)
def make_call(job: JobContext) -> None:
    from apps.trials.remote.worker import serve

    serve(job)


def drop_parcels() -> None:
    """A run that is resumed sends its commits again."""
    Parcel.objects.exclude(run__job__in=Job.objects.active()).delete()


schedule.every(60, drop_parcels)


@handles(DRAFTING)
def draft_cases(job: JobContext) -> None:
    from apps.dashboard.cases.drafting import draft

    draft(job)
