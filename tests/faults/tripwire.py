"""Holds a thread of a real process just before a chosen write. site/sitecustomize.py is the other end."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests import PROJECT

SITE = Path(__file__).with_name("site")


@dataclass(frozen=True)
class Write:
    pid: int
    write: str  # a step and an action, such as "branch: git update-ref"
    at: float

    @property
    def step(self) -> str:
        return self.write.partition(":")[0]


class Tripwire:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._armed, self._held, self._writes = folder / "armed", folder / "held", folder / "writes"
        self._writes.touch()
        self.variables = {
            "TRIPWIRE": str(folder),
            "TRIPWIRE_OWNER": str(os.getpid()),
            "PYTHONPATH": f"{SITE}:{PROJECT}",
        }

    def arm(self, pattern: str, skip: int = 0) -> None:
        with self._locked():
            self._armed.write_text(json.dumps({"pattern": pattern, "skip": skip}))

    def disarm(self) -> None:
        with self._locked():
            self._armed.unlink(missing_ok=True)
            self._held.unlink(missing_ok=True)

    def held(self) -> Write | None:
        return Write(**json.loads(self._held.read_text())) if self._held.exists() else None

    def release(self, held: Write) -> None:
        """Leaves a later write held."""
        with self._locked():
            if held == self.held():
                self._held.unlink(missing_ok=True)

    def latest_writes(self) -> list[Write]:
        lines = self._writes.read_text()[-2000:].split("\n")[1:-1]
        rows = (line.split("\t") for line in lines)
        return [Write(int(pid), write, float(at)) for at, pid, write in rows]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._writes.open() as writes:
            fcntl.flock(writes, fcntl.LOCK_EX)
            yield
