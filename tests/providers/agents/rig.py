"""Starts one of the makers' own programs, as .ci/agents installs them, without a run around it."""

import os
from pathlib import Path

from apps.providers.agents.installed import locate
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

    def run(self, keys, files=None, sandbox="bubblewrap", task=None, **call):
        self.checkout = Checkout.create(self.root, {"README.md": "Hello", **(files or {})})
        place = Call([], self.root, 0, private=[self.home], **call)
        task = task or Task("Do the task", writes=True)
        return run_agent(spec_of(keys), task, sandbox_named(sandbox), lambda: place, Recorder())

    def sign_in(self, command, secret, settings=None, hosts=()):
        """Has the program itself save a login in the home."""
        sandbox = sandbox_named("bubblewrap")
        installed = locate(AgentSpec(command[0]), sandbox, [self.home], Recorder())
        call = Call(
            [installed.program, *command[1:]],
            self.home,
            60,
            stdin=secret.encode(),
            settings={**installed.settings, **(settings or {})},
            mounts=installed.mounts,
            hosts=hosts,
            home=self.home,
        )
        outcome = sandbox.run(call, lambda: None)
        assert not outcome.status, outcome.log


def sandbox_named(name):
    if name == "bubblewrap" and bubblewrap.obstacle():
        missing(bubblewrap.obstacle())
    return choose_sandbox(name)


def spec_of(settings) -> AgentSpec:
    return Participant.model_validate({"timeout": 60, "outage_minutes": 0, **settings}).agent_spec


def doing(*replies):
    """A script that gives these replies in turn, and then ends."""
    return lambda conversation: [*replies, "Done."][min(conversation.turn, len(replies))]
