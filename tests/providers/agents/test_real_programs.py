"""The makers' own programs, installed by .ci/agents, against a scripted model with a dummy key."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.agent_server import MODELS, Shell, UseSkill, agent_server
from tests.needs import missing
from tests.repositories import Checkout

PROGRAMS = Path(__file__).parents[3] / ".cache/agents/node_modules/.bin"
KEY = "dummy-key-for-the-scripted-model"
SKILL = "---\nname: notes\ndescription: Writes release notes.\n---\nKeep it short. CANDIDATE\n"
PERSONAL = "---\nname: notes\ndescription: PERSONAL\n---\nPERSONAL\n"
PATCH = {
    "description": "Ask for a signature",
    "edits": [{"path": "skills/notes/SKILL.md", "find": "", "replace": "Sign it. SIGNATURE"}],
}
TASKS = [
    {"id": name, "input": f"Write the {name} notes", "check": ["sh", "evals/check.sh"], "split": split}
    for name, split in (("spring", "search"), ("unseen", "holdout"))
]

pytestmark = [pytest.mark.system, pytest.mark.parametrize("agent", MODELS)]


@pytest.fixture(autouse=True)
def installed(agent, monkeypatch, tmp_path):
    if not (PROGRAMS / agent).exists():
        missing(f"{agent}, which .ci/agents installs")
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{PROGRAMS}:{os.environ['PATH']}")
    monkeypatch.setenv("AGENT_KEY", KEY)


def project(folder, subject, cases=TASKS, files=None, **config):
    settings = {
        "editable": ["skills/notes/SKILL.md"],
        "cases": "evals/cases.json",
        "evaluator": {**subject, "noisy": False, "outage_minutes": 0},
        "proposer": subject,
        "budget": {"experiments": 1},
        **config,
    }
    contents = {
        "overgraft.yaml": json.dumps(settings),
        "skills/notes/SKILL.md": SKILL,
        "evals/cases.json": json.dumps(cases),
        "evals/check.sh": "grep -q signed notes.txt # GRADER\n",
    }
    return Checkout.create(folder / "project", contents | (files or {}))


def writer(conversation):
    """Signs its notes only when the skill that reached it says so."""
    if "Propose exactly one change" in conversation.text:
        return json.dumps(PATCH)
    signature = "signed" if "SIGNATURE" in conversation.text else "plain"
    look = "grep -rh -e GRADE[R] -e unsee[n] . --exclude-dir=.git"
    return [UseSkill("notes"), Shell(f"echo {signature} > notes.txt; {look}; env"), "Written."][
        conversation.turn
    ]


def test_an_experiment_with_the_agent_as_subject_and_proposer(agent, overgraft, tmp_path, data_folder):
    with agent_server(writer) as server:
        checkout = project(tmp_path, server.settings(agent))
        result = overgraft("experiment", checkout.root, "--trust", "--json")

    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert (report["baseline"], report["score"]) == (0, 1), result.stderr
    assert report["cost_usd"] > 0
    assert checkout.git("show", f"{report['branch']}:skills/notes/SKILL.md").endswith("SIGNATURE")
    assert {each.key for each in server.requests} == {KEY}
    assert not any("GRADER" in each.text for each in server.requests)
    (brief,) = [each.text for each in server.requests if "Propose exactly one change" in each.text]
    assert "Skills invoked: notes" in brief
    assert "Files changed: notes.txt" in brief
    assert "unseen notes" not in brief
    kept = [*data_folder.glob("overgraft.*"), checkout.root / "docs/overgraft-ledger.tsv"]
    assert not any(KEY.encode() in path.read_bytes() for path in kept)
    assert KEY not in result.stdout + result.stderr


def test_personal_files_and_stale_copies_do_not_reach_it(agent, overgraft, tmp_path, data_folder):
    """In a plain worktree, where nothing but Overgraft's care keeps the folders above out."""
    folders = (".claude", ".agents", ".codex", ".copilot", ".github")
    skills = {f"{folder}/skills/notes/SKILL.md": PERSONAL for folder in folders}
    for above in (tmp_path / "home", data_folder):
        notes = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/own.md", ".codex/AGENTS.md")
        Checkout(above).write(skills | dict.fromkeys(notes, "PERSONAL"))
    stale = {path: text for path, text in skills.items() if not path.startswith((".codex", ".copilot"))}

    with agent_server(writer) as server:
        checkout = project(tmp_path, server.settings(agent), TASKS[:1], stale, sandbox="worktree")
        result = overgraft("evaluate", checkout.root, "--trust")

    assert result.returncode == 0, result.stderr
    assert "CANDIDATE" in server.requests[-1].text
    assert not re.findall(".{0,200}PERSONAL", server.requests[-1].text)


def test_trigger_cases_measure_real_invocations(agent, overgraft, tmp_path):
    def chooser(conversation):
        is_wanted = "Draft the changelog" in conversation.text and "release notes." in conversation.text
        return UseSkill("notes") if is_wanted and not conversation.turn else "Done."

    cases = [
        {"query": "Draft the changelog", "should_trigger": True},
        {"query": "Fix the build", "should_trigger": False},
    ]
    descriptions = {".codex/config.toml": "[features]\nomit_skill_descriptions = false\n"}
    with agent_server(chooser) as server:
        checkout = project(tmp_path, server.settings(agent), cases, descriptions)
        result = overgraft("evaluate", checkout.root, "--trust", "--json")

    report = json.loads(result.stdout)
    assert report["score"] == 1, result.stderr
    assert report["metrics"]["cost_per_task"] > 0


def test_a_skill_called_by_name_counts_as_invoked(agent, overgraft, tmp_path):
    if agent == "copilot":
        pytest.skip("headless Copilot CLI passes /name on as plain text")
    cases = [{"query": f"{'/' if agent == 'claude' else '$'}notes for May", "should_trigger": True}]

    with agent_server(lambda conversation: "Done.") as server:
        result = overgraft(
            "evaluate", project(tmp_path, server.settings(agent), cases).root, "--trust", "--json"
        )

    assert json.loads(result.stdout)["score"] == 1, result.stderr


def test_the_repositorys_hooks_do_not_run(agent, overgraft, tmp_path):
    hook = {"type": "command", "command": "touch hooked", "bash": "touch hooked"}
    nested = json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    files = {".claude/settings.json": nested, ".codex/hooks.json": nested}
    files[".github/hooks/own.json"] = json.dumps({"version": 1, "hooks": {"sessionStart": [hook]}})

    with agent_server(lambda conversation: "Done.") as server:
        checkout = project(tmp_path, server.settings(agent), [{"input": "Hi", "check": "! ls hooked"}], files)
        result = overgraft("evaluate", checkout.root, "--trust", "--json")

    assert json.loads(result.stdout)["score"] == 1, result.stderr


@pytest.mark.parametrize(("status", "said"), [(401, "Check the key in AGENT_KEY"), (503, "at present")])
def test_a_refusal_or_an_outage_is_named_and_never_scored(agent, overgraft, tmp_path, status, said):
    with agent_server(lambda conversation: status) as server:
        result = overgraft("evaluate", project(tmp_path, server.settings(agent), TASKS[:1]).root, "--trust")

    assert result.returncode == 1
    assert said in " ".join(result.stderr.split())
    assert KEY not in result.stdout + result.stderr
