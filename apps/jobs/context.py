"""What a running job uses to report, to learn of Stop and to keep its lease."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

from django.db import Error, connection, transaction
from django.db.models import F

from apps.core.secrets import mask_keys
from apps.core.text import storable
from apps.jobs import leases
from apps.jobs.models import Job, LogLine
from apps.jobs.reconnecting import patiently

logger = logging.getLogger(__name__)

PULSE_SECONDS = 0.25
RENEW_SECONDS = 4
shutting_down = threading.Event()


class Interruption(BaseException):
    """Not an Exception, so that no handler between here and the runner takes it for a failure."""


class Stopped(Interruption):
    """A person pressed Stop."""


class Released(Interruption):
    """This process may not go on: it is shutting down, or the lease has passed to another."""


class Display(Protocol):
    """A terminal that follows the job."""

    def log(self, text: str) -> None: ...

    def progress(self, text: str, done: int, total: int) -> None: ...


class JobContext:
    def __init__(self, job: Job, display: Display | None = None) -> None:
        self.job = job
        self._display = display
        self._stops = job.stops
        self._stops_answered = 0
        self._signals = 0
        self._signals_recorded = 0
        self._lease_lost = False
        self._progress = self._saved_progress = ("", 0, 0)

    def check(self) -> None:
        """Call often. It costs nothing, and raises when the work should end."""
        if self._lease_lost or shutting_down.is_set():
            raise Released
        if max(self._stops, self._signals) > self._stops_answered:
            raise Stopped

    def answer_stop(self) -> None:
        """For work that needs time to wind up: `check` is quiet until Stop is pressed again."""
        self._stops_answered = 1

    def signal_stop(self) -> None:
        """Safe in a signal handler."""
        self._signals += 1

    def progress(self, text: str, done: int = 0, total: int = 0) -> None:
        self._progress = (storable(text), done, total)  # the heartbeat saves it
        if self._display:
            self._display.progress(text, done, total)

    def log(self, text: str) -> None:
        text = mask_keys(text)
        LogLine.objects.create(job=self.job, text=storable(text))
        if self._display:
            self._display.log(text)

    def note_headway(self) -> None:
        """Call inside a transaction that stores work. Only deaths in a row, with none stored, end a job."""
        if self.job.lost_leases:
            leases.held(self.job).update(lost_leases=0)
            self.job.lost_leases = 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits only while the job is still ours, so a worker that wakes late changes nothing."""
        with patiently(self._begin):
            yield

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        finished = threading.Event()
        thread = threading.Thread(target=self._beat, args=[finished], name="heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def _begin(self) -> ExitStack:
        with ExitStack() as opened:
            opened.enter_context(transaction.atomic())
            leases.limit_idle_transaction()
            if not leases.renew(self.job):
                raise Released
            return opened.pop_all()

    def _beat(self, finished: threading.Event) -> None:
        renewed, is_failing = time.monotonic(), False
        while not finished.wait(PULSE_SECONDS):
            try:
                if time.monotonic() - renewed > RENEW_SECONDS:
                    leases.renew(self.job)
                    renewed = time.monotonic()
                self._exchange()
                is_failing = False
            except Error:
                if not is_failing:
                    logger.exception("A heartbeat of job %s failed", self.job.pk)
                is_failing = True
                connection.close()
        connection.close()

    def _exchange(self) -> None:
        row = leases.held(self.job)
        if (progress := self._progress) != self._saved_progress:
            row.update(progress_text=progress[0], progress_done=progress[1], progress_total=progress[2])
            self._saved_progress = progress
        if (signals := self._signals) > self._signals_recorded:
            row.update(stops=F("stops") + signals - self._signals_recorded)
            self._signals_recorded = signals
        stops = row.values_list("stops", flat=True).first()
        self._lease_lost = stops is None
        self._stops = stops or 0
