"""Runs tests on every core, and ends them all when the work is stopped or no longer needed."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from apps.providers.model import Watcher

MOST_THREADS = 8


class Abandoned(BaseException):
    """Not an Exception, so that nothing on the way takes it for a failure of the tests."""


class PoolWatcher:
    """For the threads. Their own progress is dropped, since it would flicker over that of the whole job."""

    def __init__(self, job: Watcher) -> None:
        self._job = job
        self.closed = threading.Event()

    def progress(self, text: str, done: int = 0, total: int = 0) -> None:
        pass

    def check(self) -> None:
        self._job.check()
        if self.closed.is_set():
            raise Abandoned


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


@contextmanager
def threads(job: Watcher) -> Iterator[tuple[ThreadPoolExecutor, PoolWatcher]]:
    pool, watcher = ThreadPoolExecutor(thread_count(), "tasks"), PoolWatcher(job)
    try:
        yield pool, watcher
    finally:
        watcher.closed.set()
        pool.shutdown(cancel_futures=True)
