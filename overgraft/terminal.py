"""Runs a job in this process, with its log and progress on stderr."""

import math
import signal
import time
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from apps.core.errors import WorkError
from apps.providers.model import PAUSED
from overgraft.output import printable

if TYPE_CHECKING:
    from apps.jobs.models import Job

REMINDER_SECONDS = 60


class Terminal:
    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self.bar.add_task("Starting", total=None)
        self._pause_noted = -math.inf

    def log(self, text: str) -> None:
        self._console.print(printable(text))

    def progress(self, text: str, done: int, total: int) -> None:
        self.bar.update(self._task, description=printable(text), completed=done, total=total or 1)
        # A log file has no progress bar, and a silent pause would look like a hang.
        is_due = time.monotonic() > self._pause_noted + REMINDER_SECONDS
        if self.bar.disable and text.startswith(PAUSED) and is_due:
            self._pause_noted = time.monotonic()
            self.log(text)


def run_here(job: "Job") -> None:
    """Ctrl-C and SIGTERM act as the Stop button."""
    from apps.jobs import runner
    from apps.jobs.context import JobContext

    terminal = Terminal()
    context = JobContext(job, terminal)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: context.signal_stop())
    with terminal.bar:
        runner.run(context)
    job.refresh_from_db()


def run_to_success(job: "Job") -> None:
    run_here(job)
    if job.state != job.State.DONE:
        raise WorkError(job.error or f"{job.title} was stopped.")
