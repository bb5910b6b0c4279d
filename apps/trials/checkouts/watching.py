"""Finds out which files a command leaves unopened, by asking the kernel.

Access times will not do: many disks do not keep them, and a copy by reflink leaves them as they were.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# From inotify(7). A new hard link counts as a change of attributes.
IN_ALL_EVENTS, IN_ONESHOT = 0xFFF, 0x80000000
OVERFLOW = -1  # in place of a watch's number, when events were lost
EVENT = struct.Struct("iIII")  # the watch's number comes first. An event on a file itself has no name


@contextmanager
def unopened(root: Path, paths: Iterable[str]) -> Iterator[set[str]]:
    """The set is filled as the block ends. It leaves out any file that could not be watched.

    Sandboxes on this machine bind the same files, so the kernel sees what they open. To a remote one
    every file is uploaded, which opens it.
    """
    untouched: set[str] = set()
    library = ctypes.CDLL(None)
    descriptor = library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if sys.platform == "linux" else -1
    if descriptor < 0:
        yield untouched
        return
    try:
        watches = {
            path: library.inotify_add_watch(descriptor, os.fsencode(root / path), IN_ALL_EVENTS | IN_ONESHOT)
            for path in paths
            if not (root / path).is_symlink()  # reading where a link points raises no event
        }
        yield untouched
        fired = _fired(descriptor)
        if OVERFLOW not in fired:
            untouched |= {path for path, watch in watches.items() if watch >= 0 and watch not in fired}
    finally:
        os.close(descriptor)


def _fired(descriptor: int) -> set[int]:
    events = b""
    with suppress(BlockingIOError):
        while True:
            events += os.read(descriptor, 4096 * EVENT.size)
    return {event[0] for event in EVENT.iter_unpack(events)}
