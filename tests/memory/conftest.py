import re

import pytest

from apps.activity.hooks import receiving, tokens
from apps.activity.hooks.events import summarise
from apps.agentfiles.memory.finding import read_stores
from apps.memory import services
from apps.memory.rules.reviewing import review_stores
from tests.corrections.conftest import Quiet


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "HERMES_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def auto_memory(home, checkout):
    folder = home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(checkout.root.resolve())) / "memory"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def examine(checkout):
    """The rules alone, on these files."""

    def run(files):
        checkout.write(files)
        return review_stores(checkout.root, read_stores(checkout.root))

    return run


@pytest.fixture
def review(repository):
    return lambda **options: services.review(repository, Quiet(), by="tester", **options)


@pytest.fixture
def hear(repository):
    """Delivers one hook event."""
    token = tokens.find(tokens.issue(repository, "tester"))

    def deliver(name="UserPromptSubmit", session="s", **fields):
        receiving.receive(token, [summarise({"session_id": session, "hook_event_name": name, **fields})])

    return deliver
