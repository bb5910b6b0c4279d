"""Starts one of the makers' own programs, as .ci/agents installs them, without a run around it."""

import os
from pathlib import Path

from apps.providers.agents.running import Task, run_agent
from apps.providers.agents.spec import AgentSpec
from apps.sandbox import Call, bubblewrap, choose_sandbox
from apps.targets.participants import Participant
from tests.needs import missing
from tests.providers.watchers import Recorder
from tests.repositories import Checkout

PROGRAMS = Path(__file__).parents[3] / ".cache/agents/node_modules/.bin"
KEY = "dummy-key-for-the-scripted-model"


class Rig:
    """Has an empty home, the programs on PATH, and a dummy key in AGENT_KEY."""

    def __init__(self, folder, monkeypatch):
        if not (PROGRAMS / "claude").exists():
            missing("the agent programs, which .ci/agents installs")
        self.home, self.root = folder / "home", folder / "checkout"
        self.home.mkdir()
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.setenv("PATH", f"{PROGRAMS}:{os.environ['PATH']}")
        monkeypatch.setenv("AGENT_KEY", KEY)
        self.variables = {name: os.environ[name] for name in ("HOME", "PATH")}

    def run(self, settings, files=None, sandbox="bubblewrap", task=None, **call):
        if sandbox == "bubblewrap" and bubblewrap.obstacle():
            missing(bubblewrap.obstacle())
        self.checkout = Checkout.create(self.root, {"README.md": "Hello", **(files or {})})
        place = Call([], self.root, 0, private=[self.home], **call)
        task = task or Task("Do the task", writes=True)
        return run_agent(spec_of(settings), task, choose_sandbox(sandbox), lambda: place, Recorder())


def spec_of(settings) -> AgentSpec:
    return Participant.model_validate({"timeout": 60, "outage_minutes": 0, **settings}).agent_spec


def doing(*replies):
    """A script that gives these replies in turn, and then ends."""
    return lambda conversation: [*replies, "Done."][min(conversation.turn, len(replies))]
