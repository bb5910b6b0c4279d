from apps.core.errors import WorkError
from apps.experiments.models import Run
from apps.jobs.context import JobContext, Stopped
from apps.jobs.models import Queue
from apps.jobs.runner import handles

KIND = "experiments.run"


@handles(KIND, queue=Queue.RUNS)
def drive_run(job: JobContext) -> None:
    # Imported here, so that processes which never run the loop start sooner.
    from apps.experiments.config.requests import trust_requests
    from apps.experiments.engine.bench import set_up
    from apps.experiments.engine.loop import Loop
    from apps.repos import trust

    run = Run.objects.get(pk=job.job.arguments["run"])
    trust.require(run.repository, trust_requests([run.settings]))  # it may have been withdrawn in the queue
    for warning in run.warnings:
        job.log(f"warning: {warning}")
    job.progress("Preparing")
    Loop(set_up(run, job)).drive()
    if run.stopped == "failing":
        raise WorkError(run.error)
    if run.stopped == "interrupted":
        raise Stopped
