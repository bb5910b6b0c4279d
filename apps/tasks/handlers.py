"""Each handler imports its code when it is called, so that processes with no tasks to find start sooner."""

from apps.jobs.context import JobContext
from apps.jobs.models import Queue
from apps.jobs.runner import handles
from apps.tasks.models import MINING, REWRITING


@handles(MINING, queue=Queue.RUNS)
def mine(job: JobContext) -> None:
    from apps.tasks import services

    services.mine(job)


@handles(REWRITING, queue=Queue.RUNS)
def rewrite(job: JobContext) -> None:
    from apps.tasks import rewriting

    rewriting.rewrite(job)
