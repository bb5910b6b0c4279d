"""Runs one job, in a worker or on a command line."""

import logging
from collections.abc import Callable

from django.conf import settings

from apps.core.errors import OvergraftError
from apps.core.text import storable
from apps.jobs import leases
from apps.jobs.context import JobContext, Released, Stopped
from apps.jobs.models import Job

logger = logging.getLogger(__name__)

Handler = Callable[[JobContext], None]
_handlers: dict[str, Handler] = {}


def handles(kind: str) -> Callable[[Handler], Handler]:
    """Use in an app's handlers.py. After a crash a handler runs again, so it must be repeatable."""

    def register(handler: Handler) -> Handler:
        _handlers[kind] = handler
        return handler

    return register


def work(job_id: int) -> None:
    """Does nothing when another worker has the job, so duplicate messages are harmless."""
    if job := leases.claim(job_id):
        run(JobContext(job))


def run(context: JobContext) -> None:
    job = context.job
    try:
        with context.heartbeat():
            _handlers[job.kind](context)
    except Released:
        leases.give_back(job)
    except Stopped:
        leases.finish(job, Job.State.STOPPED)
    except (OvergraftError, OSError) as error:
        leases.finish(job, Job.State.FAILED, storable(str(error)))
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        cause = f"Overgraft itself failed: {error!r}. Details are in {settings.DATA_FOLDER}/overgraft.log."
        leases.finish(job, Job.State.FAILED, storable(cause))
    else:
        leases.finish(job, Job.State.DONE)
