import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from apps.jobs import leases
from apps.jobs.models import Job
from apps.jobs.runner import queue_of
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
        queue=queue_of(kind),
        repository=repository,
        title=title,
        started_by=by,
        link=link,
        inline=inline,
        arguments=arguments,
    )
    if inline:
        return leases.claim(job.pk) or job
    transaction.on_commit(partial(_wake, job))
    return job


def submit_parts(parent: Job, kind: str, arguments: Sequence[dict[str, Any]]) -> list[Job]:
    """Pieces of a job that can run beside each other. Those of an inline job wait for the caller."""
    shared = {"repository_id": parent.repository_id, "title": parent.title, "started_by": parent.started_by}
    parts = Job.with_parts.bulk_create(
        Job(kind=kind, queue=queue_of(kind), parent=parent, inline=parent.inline, arguments=each, **shared)
        for each in arguments
    )
    if not parent.inline:
        transaction.on_commit(partial(wake, parts))
    return parts


def stop(job: Job) -> None:
    if not leases.cancel(job):
        Job.with_parts.filter(pk=job.pk, state=Job.State.RUNNING).update(stops=F("stops") + 1)


def stop_orphans() -> None:
    """A parent that waits for another worker keeps its parts. One that has ended does not."""
    ended = (Job.State.DONE, Job.State.FAILED, Job.State.STOPPED)
    for part in Job.with_parts.active().filter(parent__state__in=ended, stops=0):
        stop(part)


def wake_waiting() -> None:
    """Messages can be lost, so a job that still waits gets another."""
    overdue = Q(woken_at=None) | Q(woken_at__lt=timezone.now() - WAKE_AGAIN_AFTER)
    wake(list(Job.objects.filter(overdue, state=Job.State.QUEUED, inline=False).order_by("pk")))


def wake(jobs: Sequence[Job]) -> None:
    for job in jobs:
        if not _wake(job):
            return  # the rest would only wait for the same failure


def _wake(job: Job) -> bool:
    from apps.jobs.tasks import work  # Celery is slow to import, and most commands never queue

    if not job.parent_id:  # a part's parent wakes it again, and a write for each would slow a round's start
        Job.objects.filter(pk=job.pk).update(woken_at=timezone.now())
    try:
        work.apply_async((job.pk,), queue=job.queue)
    except Exception:
        logger.exception("The queue did not take job %s. It will be offered again.", job.pk)
        return False
    return True
