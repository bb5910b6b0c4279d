"""The processes of one installation, which can be killed and started again."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

ALONE = ("serve",)
APART = ("web", "worker", "scheduler")


class Processes:
    """Roles are `serve`, `web`, `worker`, `scheduler`, `spare` (a second worker) and `remote`."""

    def __init__(self, folder: Path, roles: Sequence[str], port: int, variables: Mapping[str, str]) -> None:
        self.roles, self.log = list(roles), folder / "output.log"
        self._folder, self._port, self._variables = folder, port, variables
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._ending: list[psutil.Process] = []

    def revive(self) -> None:
        """Does what a service manager would. Nothing may have ended by itself, unless it said why."""
        self._ending = [process for process in self._ending if is_alive(process)]
        for role, process in list(self._running.items()):
            if process.poll() is not None:
                said = self.log.read_text()[-2000:]
                assert role == "serve" and "keeps ending" in said, f"{role} ended by itself:\n{said}"  # noqa: PT018
                del self._running[role]
        for role in self.roles if not self._ending else ():
            if role not in self._running:
                self._running[role] = self._start(role)

    def kill(self, victim: str) -> bool:
        """A role, the `supervisor` alone, or a child of `serve`. False when it is not running just now."""
        role = "serve" if victim == "supervisor" else victim
        doomed = self.family(role)
        if not doomed:
            return False
        for process in doomed[:1] if victim == "supervisor" else doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if role in self._running:
            self._running.pop(role).wait()
            self._ending += doomed
        return True

    def family(self, role: str) -> list[psutil.Process]:
        """Overgraft's own processes, without git and the sandboxes."""
        if not (started := self._running.get(role) or self._running.get("serve")):
            return []
        with suppress(psutil.NoSuchProcess):
            top = psutil.Process(started.pid)
            if role == "serve":
                return [top, *self.family("worker"), *self.family("web")]
            tops = [top] if role in self._running else [p for p in top.children() if role in p.cmdline()]
            return tops + [child for each in tops if role == "web" for child in _pythons(each)]
        return []

    def role_of(self, pid: int) -> str | None:
        """None for one that is on its way out."""
        roles = ("worker", "web", "serve") if self.roles == list(ALONE) else self.roles
        return next((role for role in roles if pid in [process.pid for process in self.family(role)]), None)

    def end(self) -> None:
        for role in list(self._running):
            self.kill(role)
        for process in self._ending:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _start(self, role: str) -> "subprocess.Popen[bytes]":
        arguments = {
            "serve": ["serve", f"--port={self._port}"],
            "web": ["web", f"--port={self._port}"],
            "spare": ["worker"],
            "remote": ["worker", "--evaluate-only"],
        }.get(role, [role])
        own = {"OVERGRAFT_HOME": str(self._folder / "remote")} if role == "remote" else {}
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "overgraft", *arguments],
                env={**self._variables, **own},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _pythons(parent: psutil.Process) -> list[psutil.Process]:
    found = []
    for child in parent.children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * (child.name() != "git")
    return found
