"""Fills a data folder with the release that make_fixture.py checked out. Extend it for each new feature."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from overgraft.bootstrap import start_django

PERSON, PASSWORD = "operator", "only-in-this-fixture"
EVALUATOR = """\
import json, sys
words = open("SKILL.md").read().split()
if "crash" in words:
    sys.exit("The evaluator cannot read this skill.")
for case in map(json.loads, sys.stdin):
    knows = case["word"] in words
    print(json.dumps({"id": case["id"], "score": int(knows), "output": "naïve\\t語", "cost_usd": 0.001}))
"""
PROPOSER = """\
import json, sys
number = json.load(sys.stdin)["experiment"]
words = open("SKILL.md").read().split()
unknown = next(f"w{index}" for index in range(99) if f"w{index}" not in words)
word = {2: "filler", 3: "crash"}.get(number, unknown)
open("SKILL.md", "a").write(word + "\\n")
print("Add", word)
"""


def overgraft(*arguments):
    command = [sys.executable, "-m", "overgraft", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def experiments(root):
    config = {
        "goal": "Know every word.",
        "editable": ["SKILL.md"],
        "cases": "cases.jsonl",
        "holdout": 0.5,
        "evaluator": {"command": ["python3", "score.py"], "noisy": False},
        "proposer": {"command": ["python3", "propose.py"]},
        "budget": {"experiments": 4},
        "sandbox": "worktree",
    }
    cases = [{"id": f"c{index}", "word": f"w{index % 4}", "input": str(index)} for index in range(24)]
    files = {
        "SKILL.md": "---\nname: words\ndescription: Knows words.\n---\n# Words\n",
        "overgraft.yaml": json.dumps(config, indent=1),
        "cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases),
        "score.py": EVALUATOR,
        "propose.py": PROPOSER,
    }
    root.mkdir(parents=True)
    for name, text in files.items():
        (root / name).write_text(text)
    for step in ("init -q --template= --initial-branch=main", "add --all", "commit -qm Start"):
        subprocess.run(["git", *step.split()], cwd=root, check=True)
    overgraft("experiment", root, "--trust", "--seed", 1)
    overgraft("approve", root, 1)
    overgraft("evaluate", root)
    (root / "overgraft.yaml").write_text(json.dumps({**config, "budget": {"experiments": 1}}, indent=1))
    overgraft("experiment", root, "--seed", 2)  # ends on its budget, and its proposal waits
    (root / ".env").write_text(f"PASSWORD={PASSWORD}\n")
    (root / "SKILL.md").write_text((root / "SKILL.md").read_text() + "w3\n")
    overgraft("compare", root, "HEAD")  # of a working tree that holds a private file
    subprocess.run(["git", "checkout", "-q", "SKILL.md"], cwd=root, check=True)
    (root / ".env").unlink()
    overgraft("shed", root)


def everything_else():
    from django.contrib.auth.models import User
    from django.test import Client

    from apps.activity.hooks import receiving, tokens
    from apps.api.webhooks import services as webhooks
    from apps.dashboard.demo import install_demo
    from apps.proposals import services as proposals
    from apps.vetting import services as vetting

    repository = install_demo(PERSON)
    shutil.rmtree(repository.root / ".git" / "hooks", ignore_errors=True)
    overgraft("evolve", repository.path)
    overgraft("lesson", "add", repository.path, "Ask for the printer's name first.", "--apply")
    overgraft("lesson", "add", repository.path, "Answer in one line.")
    proposals.reject(repository.proposals.first(), PERSON, "Too strict.")
    report = vetting.vet_skill(repository, ".claude/skills/printer-check", PERSON)
    vetting.decide(report, PERSON, accept=True, comment="It only lists print jobs.")
    vetting.vet_notes(repository, "Tests passed on 12 cases. To roll back, revert the commit.", PERSON)
    event = {"key": "0" * 32, "at": time.time(), "agent": "claude", "session_id": "s", "name": "Stop"}
    receiving.receive(tokens.find(tokens.issue(repository, PERSON)), [event])
    webhooks.add("https://hooks.example.com/overgraft", PERSON)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser(PERSON, password=PASSWORD))
    assert client.get(f"/r/{repository.slug}/documents/").status_code == 200  # which indexes them
    client.logout()


def finish(data):
    """Drops what names the machine or is secret, and counts the rows."""
    from django.apps import apps
    from django.db import connection

    from apps.jobs.models import Job

    Job._base_manager.update(holder="")
    connection.cursor().execute("VACUUM")
    (data / "secret-key").unlink()
    ours = [model for model in apps.get_models() if model.__module__.startswith("apps.")]
    return {model._meta.label: count for model in ours if (count := model._base_manager.count())}


if __name__ == "__main__":
    data_folder = Path(sys.argv[1])
    start_django()
    experiments(data_folder / "demo" / "words")
    everything_else()
    (data_folder / "counts.json").write_text(json.dumps(finish(data_folder), indent=1, sort_keys=True) + "\n")
