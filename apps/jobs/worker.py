"""The Celery worker."""

import warnings
from contextlib import ExitStack

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready

from apps.jobs import leases, presence, tasks
from apps.jobs.models import Queue, Worker
from apps.jobs.slots import Slots
from config.celery import app

SPARE_THREADS = 2  # answer messages while every slot is busy


def serve_jobs(slots: int, *, evaluate_only: bool = False) -> None:
    """Blocks until SIGTERM, and then gives its jobs back."""
    queues = [Queue.CALLS.value] if evaluate_only else Queue.values
    worker = Worker(name=leases.this_process(), folder=presence.this_folder(), queues=queues, slots=slots)
    tasks.slots = Slots(worker)
    # Its advice to pass --uid cannot be followed here, and containers run as root.
    warnings.simplefilter("ignore", SecurityWarning)
    options = [
        "--pool=threads",  # jobs wait on other processes or on native code, and can share one loaded model
        f"--concurrency={slots * len(queues) + SPARE_THREADS}",
        "--prefetch-multiplier=0",  # a message is answered or passed on at once, so none is held back
        f"--queues={','.join(queues)}",
        "--loglevel=WARNING",
    ]
    with ExitStack() as ready:
        # Its slots are offered only once it hears messages.
        worker_ready.connect(lambda **_: ready.enter_context(presence.reporting(worker)), weak=False)
        app.worker_main(
            ["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"]
        )
