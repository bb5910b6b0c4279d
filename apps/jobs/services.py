import logging
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from apps.jobs import leases
from apps.jobs.models import Job
from apps.repos.models import Repository

logger = logging.getLogger(__name__)

WAKE_AGAIN_AFTER = timedelta(seconds=15)


@transaction.atomic
def submit(
    kind: str,
    repository: Repository,
    *,
    title: str,
    by: str,
    link: str = "",
    inline: bool = False,
    **arguments: Any,
) -> Job:
    """Queues a job for the workers. An `inline` job comes back claimed, for the caller to run."""
    job = Job.objects.create(
        kind=kind,
        repository=repository,
        title=title,
        started_by=by,
        link=link,
        inline=inline,
        arguments=arguments,
    )
    if inline:
        return leases.claim(job.pk) or job
    transaction.on_commit(partial(_wake, job.pk))
    return job


def stop(job: Job) -> None:
    if not leases.cancel(job):
        Job.objects.filter(pk=job.pk, state=Job.State.RUNNING).update(stops=F("stops") + 1)


def wake_waiting() -> None:
    """Messages can be lost, so a job that still waits gets another."""
    overdue = Q(woken_at=None) | Q(woken_at__lt=timezone.now() - WAKE_AGAIN_AFTER)
    waiting = Job.objects.filter(overdue, state=Job.State.QUEUED, inline=False).order_by("pk")
    for job_id in list(waiting.values_list("pk", flat=True)):
        _wake(job_id)


def _wake(job_id: int) -> None:
    from apps.jobs.tasks import work  # Celery is slow to import, and most commands never queue

    Job.objects.filter(pk=job_id).update(woken_at=timezone.now())
    try:
        work.delay(job_id)
    except Exception:
        logger.exception("The queue did not take job %s. The scheduler will offer it again.", job_id)
