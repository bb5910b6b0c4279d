"""A repository's token and its undelivered events, in the data folder. Standard library only."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from apps.activity.checkouts import git_folder
from apps.activity.excerpting import key_of
from apps.core.files import locked, write_atomically
from apps.core.home import data_folder

MOST_WAITING, BATCH_ITEMS, BATCH_BYTES = 20_000, 500, 1_000_000
Item = dict[str, Any]


class Connection(NamedTuple):
    token: str
    server: str = ""  # empty for the server that uses this data folder
    send_excerpts: bool = False


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._settings, self._waiting = folder / "connection.json", folder / "waiting"
        self._problem = folder / "problem"

    @classmethod
    def of(cls, cwd: str | Path) -> "Spool":
        """A checkout, its folders and its worktrees share one."""
        return cls(data_folder() / "hooks" / key_of(str(git_folder(cwd))))

    def connection(self) -> Connection | None:
        try:
            return Connection(**json.loads(self._settings.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def connect(self, connection: Connection) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # In case the data folder lies inside a repository.
        write_atomically(self.folder / ".gitignore", b"*\n")
        write_atomically(self._settings, json.dumps(connection._asdict()).encode(), mode=0o600)
        self.note_problem("")

    def disconnect(self) -> None:
        self._settings.unlink(missing_ok=True)
        self.clear()

    def add(self, item: Item) -> None:
        """Whole or not at all. It is not synced to disk, since most items are gone within a moment."""
        self._waiting.mkdir(exist_ok=True)
        path = self._waiting / f"{time.time_ns()}-{os.getpid()}"
        path.write_text(json.dumps(item))
        path.rename(path.with_suffix(".json"))

    def waiting(self) -> list[Path]:
        return sorted(self._waiting.glob("*.json"), key=str)

    def clear(self) -> None:
        _remove(self.waiting())

    def problem(self) -> str:
        return self._problem.read_text(errors="replace") if self._problem.exists() else ""

    def note_problem(self, problem: str) -> None:
        if problem:
            self._problem.write_text(problem, errors="replace")
        else:
            self._problem.unlink(missing_ok=True)

    def drain(self, deliver: Callable[[list[Item]], None]) -> None:
        """Oldest first. What `deliver` raises for stays, so an item can arrive twice but is not lost."""
        # Whoever holds the lock looks again after letting go, so nothing added meanwhile is left behind.
        with suppress(BlockingIOError):
            while self.waiting():
                with locked(self.folder / "lock", wait=False):
                    waiting = self.waiting()
                    _remove(waiting[:-MOST_WAITING])
                    paths, items = _batch(waiting[-MOST_WAITING:])
                    deliver(items)
                    _remove(paths)
                    self.note_problem("")


def _batch(waiting: list[Path]) -> tuple[list[Path], list[Item]]:
    paths, items, size = [], [], 0
    for path in waiting[:BATCH_ITEMS]:
        paths.append(path)
        with suppress(OSError, ValueError):  # cut short by a crash
            content = path.read_bytes()
            size += len(content)
            items.append(json.loads(content))
        if size > BATCH_BYTES:
            break
    return paths, items


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
