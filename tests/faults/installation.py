"""A real Overgraft, used over HTTP as a person would, and watched through its database."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from tests import PROJECT
from tests.faults.database import Database
from tests.faults.processes import Processes
from tests.faults.project import Project
from tests.faults.tripwire import Tripwire, Write

T = TypeVar("T")
PATIENCE_SECONDS = 180


class Installation:
    def __init__(self, folder: Path, roles: Sequence[str], variables: Mapping[str, str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.wire = f"http://127.0.0.1:{port}", Tripwire(folder / "wire")
        (folder / "tmp").mkdir()
        own = {"OVERGRAFT_HOME": str(folder / "data"), "TMPDIR": str(folder / "tmp")}
        self.variables = {**os.environ, **own, **variables}
        self.processes = Processes(folder, roles, port, {**self.variables, **self.wire.variables})
        self.database = Database(self.variables)
        self._cookies, self._token = CookieJar(), ""
        self._browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(self._cookies))

    def enrol(self, projects: Sequence[Project]) -> None:
        command = [sys.executable, "-m", "tests.faults.enrol", self.url]
        command += [str(project.root) for project in projects]
        ways_in = json.loads(subprocess.check_output(command, env=self.variables, cwd=PROJECT))
        self._token = ways_in["token"]
        self.until(self.answers)
        self._browser.open(ways_in["link"]).close()

    def until(self, condition: Callable[[], T | None]) -> T:
        """Meanwhile, what was killed is started again."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            last = (
                [each.write for each in self.wire.latest_writes()[-5:]]
                if time.monotonic() > deadline
                else None
            )
            assert last is None, f"Waited in vain after {last}:\n{self.processes.log.read_text()[-3000:]}"
            self.processes.revive()
            time.sleep(0.1)
        return result

    def next_held(self, run: int) -> Write | None:
        """Waits for the write that the wire is armed for. None when the run ends first."""
        self.until(lambda: self.wire.held() or not self.is_active(run))
        return self.wire.held()

    def answers(self) -> bool:
        try:
            self._browser.open(f"{self.url}/healthz", timeout=60).close()
        except (OSError, HTTPException):
            return False
        return True

    def start(self, project: Project, seed: int) -> int:
        return int(self._call(f"/repositories/{project.root.name}/runs", {"seed": seed})["id"])

    def resume(self, run: int) -> None:
        self._call(f"/runs/{run}/resume", {})

    def press(self, project: Project, proposal: int, button: str, on_held: Callable[[Write], object]) -> str:
        """The page that follows, or nothing when the server died. `on_held` acts if the wire trips."""
        self.until(self.answers)
        with ThreadPoolExecutor(1) as pool:
            page = pool.submit(self._post, f"{self.url}/r/{project.root.name}/proposals/{proposal}/", button)
            try:
                self.until(lambda: self.wire.held() or page.done())
                if held := self.wire.held():
                    on_held(held)
            finally:
                self.wire.disarm()
        return page.result()

    def is_active(self, run: int) -> bool:
        return self.job(run)["state"] in ("queued", "running")

    def job(self, run: int) -> dict[str, Any]:
        return self.rows(f"jobs_job WHERE id = (SELECT job_id FROM experiments_run WHERE id = {run})")[0]

    def rows(self, source: str) -> list[dict[str, Any]]:
        return self.database.execute(f"SELECT * FROM {source}")

    def _post(self, page: str, button: str) -> str:
        token = next(cookie.value or "" for cookie in self._cookies if "csrf" in cookie.name)
        request = Request(f"{page}{button}/", b"", {"X-CSRFToken": token, "Referer": page})
        try:
            with self._browser.open(request, timeout=PATIENCE_SECONDS) as answer:
                return str(answer.read().decode())
        except HTTPError:
            raise
        except (OSError, HTTPException):
            return ""

    def _call(self, route: str, body: Mapping[str, Any]) -> Any:
        self.until(self.answers)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        request = Request(f"{self.url}/api/v1{route}", json.dumps(body).encode(), headers)
        with self._browser.open(request, timeout=PATIENCE_SECONDS) as answer:
            return json.load(answer)


@contextmanager
def installed(
    folder: Path, roles: Sequence[str], projects: Sequence[Project], variables: Mapping[str, str]
) -> Iterator[Installation]:
    """Without DATABASE_URL and REDIS_URL among the `variables`, it is on SQLite and the file queue."""
    installation = Installation(folder, roles, variables)
    try:
        installation.enrol(projects)
        yield installation
    finally:
        installation.processes.end()
        installation.database.close()
