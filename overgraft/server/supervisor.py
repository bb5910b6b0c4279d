"""Keeps the web server and the worker running, and is itself the scheduler."""

import http.client
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from apps.core.errors import WorkError
from apps.core.home import data_folder, models_folder
from apps.jobs import schedule
from apps.operations import housekeeping
from overgraft.output import note
from overgraft.server.address import Address
from overgraft.server.roles import GRACE_SECONDS
from overgraft.server.standalone import endings

MOST_QUICK_DEATHS, QUICK_SECONDS = 3, 10


class Child:
    def __init__(self, *arguments: str) -> None:
        self._arguments = arguments
        self._quick_deaths = 0
        self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        folders = {"OVERGRAFT_HOME": str(data_folder()), "OVERGRAFT_MODELS": str(models_folder())}
        self._process = subprocess.Popen(
            # -P keeps files in the working directory from shadowing modules.
            [sys.executable, "-P", "-m", "overgraft.server.roles", *self._arguments],
            cwd=data_folder(),
            env={**os.environ, **folders},
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def keep_alive(self) -> None:
        if self._process.poll() is None:
            return
        self.reap()
        quick = time.monotonic() - self._started < QUICK_SECONDS
        self._quick_deaths = self._quick_deaths + 1 if quick else 0
        name = self._arguments[0]
        if self._quick_deaths >= MOST_QUICK_DEATHS:
            raise WorkError(f"The {name} process keeps ending. See {data_folder() / 'overgraft.log'}.")
        note(f"The {name} process ended with status {self._process.returncode}. Starting it again.")
        self._start()

    def ask_to_end(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def reap(self) -> None:
        self.ask_to_end()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def supervise(address: Address, announce: Callable[[], None]) -> None:
    """Returns after Ctrl-C, once every process has ended."""
    received = endings()
    children = [Child("web", address.ip, str(address.port)), Child("worker")]
    announced = False
    try:
        while not received:
            for child in children:
                child.keep_alive()
            if not announced and _answers(address):
                announce()
                announced = True
                housekeeping.start()
            schedule.run_due()
            time.sleep(0.25 if announced else 0.05)
    finally:
        for child in children:
            child.ask_to_end()
        for child in children:
            child.reap()


def _answers(address: Address) -> bool:
    connection = http.client.HTTPConnection(address.reachable_host, address.port, timeout=5)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == http.HTTPStatus.OK
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
