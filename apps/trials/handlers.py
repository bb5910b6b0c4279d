"""Each handler imports its code when it is called, so that processes which make no trials start sooner."""

from apps.jobs import schedule
from apps.jobs.context import JobContext
from apps.jobs.models import Job, Queue, Worker
from apps.jobs.runner import handles
from apps.trials.models import EVALUATE, CommitPack


def unmet_requirement(part: Job, worker: Worker) -> str | None:
    from apps.trials.remote.messages import decode
    from apps.trials.remote.requirements import Requirements

    return decode(Requirements, part.arguments["needs"]).obstacle(worker)


@handles(EVALUATE, queue=Queue.CALLS, obstacle=unmet_requirement)
def evaluate(job: JobContext) -> None:
    from apps.trials.remote import worker

    worker.evaluate(job)


def drop_packs() -> None:
    """A run that is resumed sends its commits again."""
    CommitPack.objects.exclude(run__job__in=Job.objects.active()).delete()


schedule.every(60, drop_packs)
