"""A worker's row, which tells the others how many slots there are."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection
from django.utils import timezone

from apps.core.home import data_folder
from apps.jobs.context import shutting_down
from apps.jobs.models import Worker

logger = logging.getLogger(__name__)

REPORT_SECONDS = 4


def this_folder() -> str:
    folder = data_folder()
    return ascii(f"{socket.gethostname()}:{folder}:{folder.stat().st_ino}")


@contextmanager
def reporting(worker: Worker) -> Iterator[None]:
    thread = threading.Thread(target=_report, args=[worker], name="presence", daemon=True)
    thread.start()
    try:
        yield
    finally:
        shutting_down.set()
        thread.join()


def _report(worker: Worker) -> None:
    facts = {name: getattr(worker, name) for name in ("folder", "queues", "slots", "started_at")}
    while not shutting_down.is_set():
        try:
            Worker.objects.update_or_create(name=worker.name, defaults={**facts, "seen_at": timezone.now()})
        except Error:
            logger.exception("The worker could not report")
            connection.close()
        shutting_down.wait(REPORT_SECONDS)
    with suppress(Error):  # then the scheduler forgets it
        Worker.objects.filter(name=worker.name).delete()
    connection.close()
