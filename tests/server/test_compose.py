"""No container engine is needed: the file's commands and settings run as plain processes."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import yaml

from tests.needs import missing
from tests.projects import Project
from tests.serving import add_and_start, free_port, printed_link, running, wait_until

PROJECT = Path(__file__).parents[2]
DOCKERFILE = (PROJECT / "Dockerfile").read_text()

pytestmark = pytest.mark.system


@pytest.fixture
def services(tmp_path):
    """As docker-compose reads the file, with no .env and no variables."""
    if not (shutil.which("docker-compose") or shutil.which("docker")):
        missing("docker-compose is not installed")
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    (tmp_path / "empty.env").touch()
    command = [*compose, "--env-file", tmp_path / "empty.env", "--file", "docker-compose.yml", "config"]
    text = subprocess.check_output(command, cwd=PROJECT, env={"PATH": os.environ["PATH"]}, text=True)
    return yaml.safe_load(text.replace("$$", "$"))["services"]


class StandIn:
    """Gives a service folders for its volumes, and loopback ports for its hosts."""

    def __init__(self, name, service, folder, ports):
        self.service, self.log, self._ports = service, folder / f"{name}.log", ports
        volumes = dict(map(_volume, service["volumes"]))
        self._folders = {
            target: folder / (volumes.get(target) or f"{name}-own{target}")
            for target in ("/data", "/models", "/secrets")
        }
        image = dict(re.findall(r"(OVERGRAFT_\w+)=(\S+)", DOCKERFILE))
        given = {**image, **service.get("environment", {})}
        self.variables = {key: self._here(value) for key, value in given.items() if value is not None}
        self.variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def command(self):
        return [self._here(word) for word in self.service["command"]]

    def is_healthy(self):
        form, *words = map(self._here, self.service["healthcheck"]["test"])
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        variables = {**os.environ, **self.variables}
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    def _here(self, text):
        text = re.sub(r"\b(8000|5432|6379)\b", lambda port: str(self._ports[port[0]]), text)
        text = re.sub(r"(?<=[@/])(postgres|redis)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = text.replace("redis-server", "redis-server --bind 127.0.0.1")
        return re.sub(r"(?<![\w/])/(data|models|secrets)\b", lambda path: str(self._folders[path[0]]), text)


def _volume(entry):
    """Its target and its name. Versions of docker-compose print it in two forms."""
    if isinstance(entry, dict):
        return entry["target"], entry.get("source")
    return (entry, None) if entry.startswith("/") else (entry.split(":")[1], entry.split(":")[0])


def test_only_the_web_port_is_published_and_nothing_of_ours_is_root(services):
    (port,) = services["web"]["ports"]

    assert (port["host_ip"] if isinstance(port, dict) else port.split(":")[0]) == "127.0.0.1"
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["secrets"]
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == [services["redis"]["user"]] == ["1000:1000"]
    assert all(service["cap_drop"] == ["ALL"] for service in services.values() if "build" in service)


def test_the_services_become_healthy_and_finish_a_run(services, team, page, tmp_path):
    ports = {"8000": free_port(), "6379": free_port(), "5432": team.postgres.port}
    stand_ins = {name: StandIn(name, service, tmp_path, ports) for name, service in services.items()}
    secrets, postgres = stand_ins.pop("secrets"), stand_ins.pop("postgres")
    password = Path(postgres.variables["POSTGRES_PASSWORD_FILE"])
    seen = set()
    for _ in range(2):
        subprocess.run(secrets.command(), env={**os.environ, **secrets.variables}, check=True)
        seen.add(password.read_text())
    assert len(seen) == 1
    # What PostgreSQL's image does with these variables.
    with psycopg.connect(team.postgres.url(), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {postgres.variables['POSTGRES_DB']}")
        server.execute(f"ALTER ROLE {postgres.variables['POSTGRES_USER']} PASSWORD '{password.read_text()}'")
    project = Project.build(tmp_path, ["add('w1')", "add('w2')"], sandbox="auto")
    assert not stand_ins["worker"].is_healthy()

    with ExitStack() as stack:
        for each in stand_ins.values():
            stack.enter_context(running(each.command(), each.log, **each.variables))
        link = printed_link(stand_ins["web"].log)
        for each in (postgres, *stand_ins.values()):
            wait_until(each.is_healthy, 180)
        add_and_start(page, link, project)
        page.get_by_role("link", name="Review the change").wait_for(timeout=180_000)

    assert project.statuses == ["baseline", "keep", "keep"]
    assert all(password.read_text() not in each.log.read_text() for each in stand_ins.values())
