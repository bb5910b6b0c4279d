"""Private PostgreSQL and Redis servers on loopback, for tests and benchmarks.

with team_servers() as team:
    variables = team.new_installation()  # DATABASE_URL and REDIS_URL
    team.postgres.restart()
"""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
import redis
from psycopg import sql

START_SECONDS = 120
REDIS_DATABASES = 1024


def program(name: str) -> str | None:
    """Debian keeps PostgreSQL's programs off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return shutil.which(name) or (str(debian[-1]) if debian else None)


def _required(name: str) -> str:
    return program(name) or sys.exit(f"{name} is not installed. Debian has it in postgresql or redis-server.")


class Server(ABC):
    """Keeps its port and its data from one start to the next."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder: Path) -> None:
        self.folder, self.password = folder, secrets.token_hex(16)
        self.process: subprocess.Popen[bytes] | None = None
        self._account: dict[str, Any] = {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]

    @abstractmethod
    def _command(self) -> list[str]: ...

    @abstractmethod
    def answers(self) -> bool: ...

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self._command(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches our caller, which stops it in order
                **self._account,
            )
        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.05)

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def restart(self) -> None:
        self.stop()
        self.start()


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave

    def __init__(self, folder: Path, *, durable: bool) -> None:
        super().__init__(folder)
        self._durable = durable
        self._numbers = itertools.count(1)
        (folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=overgraft", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        command = [_required("initdb"), "--pgdata=data", "--encoding=UTF8", "--locale=C", *options]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **self._account)

    def _command(self) -> list[str]:
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"fsync={self._durable}"]
        return [
            _required("postgres"),
            "-D",
            "data",
            "-p",
            str(self.port),
            *(f"--{each}" for each in settings),
        ]

    def answers(self) -> bool:
        try:
            self._execute(sql.SQL("SELECT 1"))
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database: str = "postgres") -> str:
        return f"postgres://overgraft:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, copy_of: str | None = None) -> str:
        """Takes and gives URLs."""
        name = f"overgraft_{next(self._numbers)}"
        template = _database(copy_of) if copy_of else sql.Identifier("template0")
        self._execute(sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(sql.Identifier(name), template))
        return self.url(name)

    def drop_database(self, url: str) -> None:
        self._execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(_database(url)))

    def _execute(self, statement: sql.SQL | sql.Composed) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)


class Redis(Server):
    """Saves nothing, so a restart loses every message."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._numbers = itertools.cycle(range(1, REDIS_DATABASES))

    def _command(self) -> list[str]:
        address = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password]
        return [_required("redis-server"), *address, "--save", "", "--databases", str(REDIS_DATABASES)]

    def answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url()) as client:
                return bool(client.ping())
        except redis.ConnectionError:
            return False

    def url(self, number: int = 0) -> str:
        return f"redis://:{self.password}@127.0.0.1:{self.port}/{number}"

    def new_queue(self) -> str:
        url = self.url(next(self._numbers))
        with redis.Redis.from_url(url) as client:
            client.flushdb()
        return url


@dataclass(frozen=True)
class Team:
    postgres: Postgres
    redis: Redis

    def new_installation(self, copy_of: str | None = None) -> dict[str, str]:
        """The variables for a database and a queue that nothing else uses."""
        return {"DATABASE_URL": self.postgres.new_database(copy_of), "REDIS_URL": self.redis.new_queue()}


@contextmanager
def team_servers(*, durable: bool = False) -> Iterator[Team]:
    """A benchmark wants `durable`: commits then wait for the disk, as they do in service."""
    # Not below the caller's own temporary folder, which PostgreSQL's account could not enter.
    with (
        tempfile.TemporaryDirectory(prefix="overgraft-postgres-", dir="/tmp") as for_postgres,
        tempfile.TemporaryDirectory(prefix="overgraft-redis-") as for_redis,
    ):
        team = Team(Postgres(Path(for_postgres), durable=durable), Redis(Path(for_redis)))
        try:
            team.postgres.start()
            team.redis.start()
            yield team
        finally:
            team.redis.stop()
            team.postgres.stop()


def _database(url: str) -> sql.Identifier:
    return sql.Identifier(url.rpartition("/")[2])
