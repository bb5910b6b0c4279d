"""Folders, writes that survive a crash, and locks that end with their process."""

import fcntl
import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from itertools import count
from pathlib import Path

from apps.core.errors import InputError, OutageError

LEAST_FREE_BYTES = 1_000_000
DRAFT_PREFIX = ".overgraft-"


def existing_folder(location: str | Path) -> Path:
    """The real path of a repository's folder, as a person typed it."""
    try:
        folder = Path(location).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise InputError("there is no such folder.", location) from None
    if not folder.is_dir():
        raise InputError("this is a file. Give the repository's folder.", location)
    return folder


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Readers see the old file or the new one. Without `mode`, an existing file keeps its own.

    It then keeps its hard links too, so that its other names see the change.
    """
    finish_linked_write(path)
    if mode is None and has_other_names(path):
        _write_linked(path, content)
    else:
        _replace(path, content, mode)


def has_other_names(path: Path) -> bool:
    return path.is_file() and path.lstat().st_nlink > 1


def finish_linked_write(path: Path) -> None:
    """Joins the names that a killed `_write_linked` left apart, unless the others were edited since."""
    holder = _holder_of(path)
    if holder.is_symlink() or not holder.is_dir():
        return
    for shared in holder.iterdir():
        if path.is_file() and has_other_names(shared):
            content, found = path.read_bytes(), shared.read_bytes()
            if _digest(found) == shared.name or found == content:
                with shared.open("r+b", buffering=0) as file:
                    _overwrite(file, content)
                shared.replace(path)
    remove(holder)


def _write_linked(path: Path, content: bytes) -> None:
    """A hard link survives only a write in place, which a crash could cut in half.

    So `path` first becomes a whole new file. The shared one is rewritten aside, and then takes its name back.
    """
    with path.open("r+b", buffering=0) as file:
        old = file.readall()
        shared = _holder_of(path) / _digest(old)
        shared.parent.mkdir()
        try:
            shared.hardlink_to(path)
            _replace(path, content, None)
            try:
                _overwrite(file, content)
            except OSError:
                _overwrite(file, old)
                shared.replace(path)
                raise
            shared.replace(path)
        except OSError:
            remove(shared.parent)
            raise
    shared.parent.rmdir()
    sync_folder(path.parent)


def _holder_of(path: Path) -> Path:
    return path.with_name(f"{DRAFT_PREFIX}link-{_digest(os.fsencode(path.name))}")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _overwrite(file: FileIO, content: bytes) -> None:
    file.seek(0)
    while content:  # a short write means a full disk, and the next one says so
        content = content[file.write(content) :]
    file.truncate()
    os.fsync(file.fileno())


def _replace(path: Path, content: bytes, mode: int | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.is_file():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(DRAFT_PREFIX + secrets.token_hex(6))
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def remove_drafts(folder: Path) -> None:
    """Those that a killed `write_atomically` left. Call while nothing else writes there."""
    for draft in folder.glob(DRAFT_PREFIX + "[0-9a-f]" * 12):
        draft.unlink(missing_ok=True)


def is_disk_full(folder: Path) -> bool:
    disk = shutil.disk_usage(folder)
    return disk.total > 0 and disk.free < LEAST_FREE_BYTES  # some network file systems report no size


def require_room(folder: Path) -> None:
    if is_disk_full(folder):
        raise OutageError(f"The disk that holds {folder} is full. Make room, and try again.")


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Excludes other threads and processes. Without `wait`, a held lock raises BlockingIOError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


@contextmanager
def free_slot(folder: Path, name: str) -> Iterator[Path]:
    """The first of name-1, name-2, ... that nobody holds. It may not exist yet."""
    with ExitStack() as held:
        for number in count(1):
            try:
                held.enter_context(locked(folder / f"{name}-{number}.lock", wait=False))
            except BlockingIOError:
                continue
            yield folder / f"{name}-{number}"
            return


def remove(path: Path) -> None:
    """Removes whatever is there without following links, read-only folders included."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)
