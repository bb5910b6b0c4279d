"""Waits that the Stop button can end."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from apps.core.files import locked
from apps.providers.model import Watcher

POLL_SECONDS = 0.1

Result = TypeVar("Result")


def results_of(
    futures: Sequence[Future[Result]], watcher: Watcher, deadline: float = math.inf
) -> list[Result]:
    """Raises the first failure, or TimeoutError once `time.monotonic()` has passed the deadline."""
    while True:
        watcher.check()
        if time.monotonic() > deadline:
            raise TimeoutError
        done, pending = wait(futures, POLL_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()
        if not pending:
            return [future.result() for future in futures]


@contextmanager
def turn_at(lock: Path, watcher: Watcher, waiting_text: str) -> Iterator[None]:
    with ExitStack() as held:
        announced = False
        while True:
            watcher.check()
            try:
                held.enter_context(locked(lock, wait=False))
                break
            except BlockingIOError:
                if not announced:
                    watcher.progress(waiting_text)
                    announced = True
                time.sleep(POLL_SECONDS)
        yield
