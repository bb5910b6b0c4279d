"""Adds to the end of a file that other processes also add to, or replace."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path


@contextmanager
def locked_for_append(path: Path) -> Iterator[FileIO]:
    """Locks the file itself, so that no lock file appears in the user's checkout."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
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


def _is_still_at(path: Path, file: FileIO) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False
