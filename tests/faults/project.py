"""A repository whose evaluator and proposer keep their own record of every call that was paid for."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.repositories import commit_all

LEDGER = "docs/overgraft-ledger.tsv"
OWNERS_WORK = {"notes.txt": "Edited, and not committed.\n", "draft.txt": "Not yet added.\n"}
# Each call leaves a daemon behind, named after the record's folder, which the sandbox has to end.
COMMON = """\
import json, os, random, sys, time
RECORD = {record!r}
os.posix_spawnp("sleep", [RECORD, "900"], os.environ, setsid=True)
skill = open("SKILL.md").read().split()
def pay(name, keys):
    with open(f"{{RECORD}}/{{name}}", "a") as record:
        record.write("".join(f"{{key}}\\n" for key in keys))
    while os.path.exists(f"{{RECORD}}/hold-{{name}}"):
        time.sleep(0.02)
"""
EVALUATOR = """\
cases = [json.loads(line) for line in sys.stdin]
pay("trials", [case["seed"] for case in cases])
open("scratch.bin", "wb").write(bytes(20_000))
if "fault" in skill:
    sys.exit("This skill cannot be read.")
for case in cases:
    knows = (case["word"] in skill) != (random.Random(case["seed"]).random() < {noise})
    print(json.dumps({{"id": case["id"], "score": float(knows), "cost_usd": 0.01}}))
"""
PROPOSER = """\
number = json.load(sys.stdin)["experiment"]
pay("proposals", [number])
words = ["w0", "w1 w2", "fault", "", "w3 w4 w5", "idle"][(number - 1) % 6]
open("SKILL.md", "a").write(words and words + "\\n")
print(json.dumps({"description": "Add " + words, "cost_usd": 0.5}))
"""
KINDS: dict[str, dict[str, Any]] = {
    "climb": {"strategy": "climb", "budget": {"experiments": 5}},
    "tree": {"strategy": "tree", "tree": {"debug_probability": 0}, "budget": {"experiments": 5}},
    "noisy": {"strategy": "climb", "budget": {"experiments": 5, "trials": 1200}},
}


@dataclass(frozen=True)
class Project:
    root: Path
    kind: str
    record: Path  # a folder outside the repository

    @classmethod
    def build(cls, root: Path, kind: str, record: Path) -> "Project":
        root.mkdir(parents=True)
        record.mkdir(parents=True)
        is_noisy, python = kind == "noisy", [sys.executable, "-S"]
        config = {
            "editable": ["SKILL.md"],
            "cases": "cases.jsonl",
            "holdout": 0.25,
            "evaluator": {"command": [*python, "score.py"], "noisy": is_noisy, "concurrency": 2},
            "proposer": {"command": [*python, "propose.py"], "concurrency": 2},
            "sandbox": "worktree",
            **KINDS[kind],
        }
        common = COMMON.format(record=str(record))
        files = {
            "overgraft.yaml": json.dumps(config),
            "cases.jsonl": "".join(f'{{"id": "c{each}", "word": "w{each % 6}"}}\n' for each in range(24)),
            "score.py": common + EVALUATOR.format(noise=0.05 * is_noisy),
            "propose.py": common + PROPOSER,
            "SKILL.md": "# Words\n",
            "notes.txt": "Committed.\n",
        }
        for name, text in files.items():
            (root / name).write_text(text)
        commit_all(root)
        for name, text in OWNERS_WORK.items():
            (root / name).write_text(text)
        return cls(root, kind, record)

    def paid(self, name: str) -> Counter[int]:
        """Trials by their seed, or proposals by their number."""
        path = self.record / name
        return Counter(map(int, path.read_text().split("\n")[:-1] if path.exists() else ()))

    def git(self, *arguments: str) -> str:
        command = ["git", "-c", "user.name=Owner", "-c", "user.email=owner@example.com", *arguments]
        result = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert not result.returncode, f"git {arguments[0]}: {result.stderr}"
        return result.stdout.removesuffix("\n")
