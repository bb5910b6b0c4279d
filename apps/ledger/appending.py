"""Adds to the end of a file that other processes also add to, or replace."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

RETRY_SECONDS, QUIET_SECONDS = 0.002, 1


@contextmanager
def locked_for_append(path: Path, waiting: Callable[[], None]) -> Iterator[FileIO]:
    """Locks the file itself, so that no lock file appears in the user's checkout."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            _lock(file, waiting)
            # An editor or git may have put another file there while this one was awaited.
            if _is_still_at(path, file):
                file.seek(0)
                yield file
                return


def append_whole(file: FileIO, content: bytes) -> None:
    """All of `content` reaches the disk, or none of it stays."""
    size = file.seek(0, os.SEEK_END)
    try:
        while content:  # a short write means a full disk, and the next one says so
            content = content[file.write(content) :]
        os.fsync(file.fileno())
    except BaseException:
        with suppress(OSError):
            file.truncate(size)
        raise


def _lock(file: FileIO, waiting: Callable[[], None]) -> None:
    """A paused process can hold it for any time, so a caller that has to wait long hears of it."""
    started = time.monotonic()
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() - started > QUIET_SECONDS:
            waiting()
        time.sleep(RETRY_SECONDS)


def _is_still_at(path: Path, file: FileIO) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False
