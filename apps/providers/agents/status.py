"""Which agents are installed. One is run only when the configuration names it."""

import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from apps.core.text import one_line, shorten
from apps.providers.agents.failures import installation
from apps.providers.agents.spec import PRODUCTS, AgentSpec
from apps.sandbox import Call, Worktree

VERSION_TIMEOUT = 60


@dataclass(frozen=True)
class AgentStatus:
    name: str
    title: str
    path: str | None
    version: str = ""
    fix: str = ""  # empty when it is usable


def agent_statuses(named: Collection[str]) -> list[AgentStatus]:
    return [_status(AgentSpec(name), name in named) for name in PRODUCTS]


def _status(spec: AgentSpec, may_run: bool) -> AgentStatus:
    path = shutil.which(spec.name)
    if path is None or not may_run:
        return AgentStatus(spec.name, spec.title, path, fix="" if path else installation(spec))
    with tempfile.TemporaryDirectory() as folder:
        outcome = Worktree().run(Call([path, "--version"], Path(folder), VERSION_TIMEOUT), lambda: None)
    if failure := outcome.failure(VERSION_TIMEOUT):
        return AgentStatus(spec.name, spec.title, path, fix=f"It {failure}. {installation(spec)}")
    version = shorten(one_line(outcome.stdout.strip().partition("\n")[0]), 80).rstrip(".")
    return AgentStatus(spec.name, spec.title, path, version)
