"""Runs one job, in a worker or on a command line."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings

from apps.core.errors import OvergraftError
from apps.core.text import storable
from apps.jobs import leases
from apps.jobs.context import JobContext, Released, Stopped
from apps.jobs.models import Job, Queue, Worker
from apps.jobs.reconnecting import DATABASE_FAULTS, is_disconnection, patiently
from apps.jobs.signals import job_started

logger = logging.getLogger(__name__)

Handler = Callable[[JobContext], None]
Obstacle = Callable[[Job, Worker], str | None]  # why that worker cannot do the job


@dataclass(frozen=True)
class Kind:
    handler: Handler
    queue: str
    obstacle: Obstacle | None


_kinds: dict[str, Kind] = {}


def handles(
    kind: str, *, queue: str = Queue.JOBS, obstacle: Obstacle | None = None
) -> Callable[[Handler], Handler]:
    """Use in an app's handlers.py. After a crash a handler runs again, so it must be repeatable."""

    def register(handler: Handler) -> Handler:
        _kinds[kind] = Kind(handler, queue, obstacle)
        return handler

    return register


def queue_of(kind: str) -> str:
    return _kinds[kind].queue if kind in _kinds else Queue.JOBS


def obstacle(job: Job, worker: Worker) -> str | None:
    kind = _kinds.get(job.kind)
    return kind.obstacle(job, worker) if kind and kind.obstacle else None


def work(job_id: int) -> None:
    """Does nothing when another worker has the job, so duplicate messages are harmless."""
    if job := leases.claim(job_id):
        run(JobContext(job))


def run(context: JobContext) -> None:
    job, started = context.job, time.monotonic()
    level, facts = logging.DEBUG if job.parent_id else logging.INFO, {"job": job.pk, "kind": job.kind}
    logger.log(level, "Job started", extra=facts)
    state, cause = _ending(context)
    if state == Job.State.QUEUED:
        patiently(lambda: leases.give_back(job))
    else:
        patiently(lambda: leases.finish(job, state, storable(cause)))
    seconds = round(time.monotonic() - started, 3)
    logger.log(level, "Job ended", extra={**facts, "state": state, "seconds": seconds})


def _ending(context: JobContext) -> tuple[str, str]:
    job = context.job
    try:
        with context.heartbeat():
            job_started.send(Job, job=job)
            _kinds[job.kind].handler(context)
    except Released:
        return Job.State.QUEUED, ""
    except Stopped:
        return Job.State.STOPPED, ""
    except (OvergraftError, OSError) as error:
        return Job.State.FAILED, str(error)
    except DATABASE_FAULTS as error:
        logger.exception("The database failed during job %s", job.pk)
        if is_disconnection(error) and not job.inline:
            return Job.State.QUEUED, ""
        return Job.State.FAILED, f"The database failed: {error}"
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        log = f"{settings.DATA_FOLDER}/overgraft.log"
        return Job.State.FAILED, f"Overgraft itself failed: {error!r}. Details are in {log}."
    return Job.State.DONE, ""
