"""The real programs can do in a trial what they can on the user's machine, and all of it is recorded."""

import json
import os
import shutil

import pytest

from apps.providers.agents.failures import StartError
from apps.providers.agents.rehearsing import rehearse_agent
from apps.providers.agents.running import Task
from apps.sandbox import Call, bubblewrap, choose_sandbox
from tests.agent_server import MODELS, Shell, Think, UseSkill, Write, agent_server
from tests.needs import missing
from tests.providers.agents.rig import PROGRAMS, doing, spec_of
from tests.providers.watchers import Recorder

pytestmark = pytest.mark.system

GUARDED = [
    *(".vscode/settings.json", ".husky/pre-commit", ".npmrc", ".mcp.json", ".claude/skills/new/SKILL.md"),
    *(".agents/skills/new/SKILL.md", ".codex/notes.md"),
]
COMMIT = Shell("git add -A && git -c user.name=A -c user.email=a@localhost commit -qm 'By the agent'")


@pytest.mark.parametrize(
    ("agent", "sandbox"),
    [("claude", "bubblewrap"), ("codex", "worktree"), ("copilot", "bubblewrap")],
)
def test_it_may_write_anywhere_in_the_checkout_and_commit(rig, agent, sandbox):
    # Copilot's tool for files makes no folders.
    folders = {f"{os.path.dirname(path) or '.'}/kept": "" for path in GUARDED if agent == "copilot"}  # noqa: PTH120
    writes = [Write(str(rig.root / path), "{}") for path in GUARDED]

    with agent_server(doing(*writes, Think("Time to commit.", COMMIT))) as server:
        session = rig.run(server.settings(agent), folders, sandbox)

    steps = session.record.steps.values()
    assert (session.crash, [step for step in steps if step.failed]) == ("", [])
    assert rig.checkout.git("show", "--name-only", "--format=", "HEAD").split() == sorted(GUARDED)
    assert [step.text for step in steps if step.is_reasoning] == ["Time to commit."]
    assert ["git add" in step.text for step in steps if step.is_command] == [True]


def test_codex_works_where_user_namespaces_are_blocked(rig, tmp_path, monkeypatch):
    if bubblewrap.obstacle():
        missing(bubblewrap.obstacle())
    blocked = f"{shutil.which('bwrap')} --dev-bind / / --unshare-user --disable-userns"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codex").write_text(f'#!/bin/sh\nexec {blocked} {PROGRAMS}/codex "$@"\n')
    (tmp_path / "bin/codex").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    with agent_server(doing(Shell("echo made > made.txt"))) as server:
        session = rig.run(server.settings("codex"), sandbox="worktree")

    assert (session.crash, (rig.root / "made.txt").read_text()) == ("", "made\n")


@pytest.mark.parametrize(("rule", "is_crash"), [("ask", True), ("deny", False)])
def test_a_write_that_only_a_person_could_allow_is_a_crash(rig, rule, is_crash):
    files = {".claude/settings.json": json.dumps({"permissions": {rule: ["Edit(.npmrc)"]}})}

    with agent_server(doing(Write(str(rig.root / ".npmrc"), "x"))) as server:
        session = rig.run(server.settings("claude"), files)

    assert session.record.tool_calls[0].failed
    assert (f"leave to write {rig.root}/.npmrc" in session.crash) == bool(session.crash) == is_crash


@pytest.mark.parametrize("agent", ["claude", "copilot"])
def test_a_plugins_skill_is_loaded_as_a_plugin(rig, agent):
    skill = "---\nname: notes\ndescription: Writes notes.\n---\nRun ${CLAUDE_PLUGIN_ROOT}/make.sh\n"
    files = {"kit/.claude-plugin/plugin.json": '{"name": "kit"}', "kit/skills/notes/SKILL.md": skill}

    with agent_server(doing(UseSkill("kit:notes" if agent == "claude" else "notes"))) as server:
        session = rig.run(server.settings(agent), files, task=Task("Go", writes=True, plugins=["kit"]))

    assert [name.removeprefix("kit:") for name in session.record.skills] == ["notes"]
    root = f"{rig.root}/kit" if agent == "claude" else "${CLAUDE_PLUGIN_ROOT}"  # Copilot leaves it as it is
    assert f"Run {root}/make.sh" in server.requests[-1].text


@pytest.mark.parametrize("agent", MODELS)
def test_a_rehearsal_starts_the_program_without_a_key(rig, agent):
    place = Call([], rig.home, 0)

    version = rehearse_agent(spec_of({"agent": agent}), choose_sandbox("auto"), place, Recorder())

    assert agent in version.lower()


def test_a_rehearsal_names_a_script_that_the_sandbox_cannot_see(rig, tmp_path):
    if bubblewrap.obstacle():
        missing(bubblewrap.obstacle())
    (tmp_path / "mine.sh").touch()
    spec = spec_of({"agent": {"command": ["sh", str(tmp_path / "mine.sh")]}})

    with pytest.raises(StartError, match=r"mine\.sh is not in the sandbox: add it to mounts"):
        rehearse_agent(spec, choose_sandbox("bubblewrap"), Call([], rig.home, 0), Recorder())
