"""A small repository whose evaluator passes a case when the skill holds the case's word."""

import json
import sys

from apps.experiments import services
from apps.experiments.models import Run
from apps.jobs import runner
from apps.jobs.context import JobContext
from apps.repos import registry
from apps.targets.loading import load_config
from tests.repositories import Checkout

PYTHON = [sys.executable, "-S"]
FRONTMATTER = "---\nname: words\ndescription: Knows words.\n---\n"
SKILL = FRONTMATTER + "# Words\n\nw0\nThis line is filler.\n"

EVALUATOR = """\
import json, os, sys
skill = open("SKILL.md", encoding="utf-8").read()
cases = [json.loads(line) for line in sys.stdin]
if os.path.isdir(SPY):
    with open(SPY + "/trials", "a") as spy:
        spy.writelines(json.dumps({"skill": skill, **case}) + "\\n" for case in cases)
def score(case):
    return float(case["word"] in skill.split())
def extras(case):
    return {}
CUSTOM
print("a line of log")
for case in reversed(cases):
    result = {"id": case["id"], "score": score(case), "output": "said " + case["id"]}
    print(json.dumps({**result, **extras(case)}))
"""

PROPOSER = """\
import json, os, sys
brief = json.load(sys.stdin)
if os.path.isdir(SPY):
    files = [os.path.join(folder, name) for folder, _, names in os.walk(".") for name in names]
    with open(SPY + "/briefs", "a") as spy:
        spy.write(json.dumps({"files": files, **brief}) + "\\n")
def write(path, text):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
def swap(old, new, path="SKILL.md"):
    write(path, open(path, encoding="utf-8").read().replace(old, new))
def add(text):
    write("SKILL.md", open("SKILL.md", encoding="utf-8").read() + text + "\\n")
print("Step", brief["experiment"])
steps = STEPS
exec(steps[brief["experiment"] - 1] if brief["experiment"] <= len(steps) else "")
"""


def word_cases(count=4, **fields):
    return [{"id": f"c{index}", "word": f"w{index}", **fields} for index in range(count)]


class Project(Checkout):
    @classmethod
    def build(cls, folder, steps=(), *, cases=None, custom="", files=None, evaluator=None, **config):
        spy = folder / "spy"
        spy.mkdir(parents=True)
        settings = {
            "editable": ["SKILL.md"],
            "cases": "evals/cases.jsonl",
            "holdout": 0,
            "evaluator": {"command": [*PYTHON, "evals/score.py"], "noisy": False, **(evaluator or {})},
            "proposer": {"command": [*PYTHON, "tools/propose.py"]},
            "budget": {"experiments": len(steps)},
            "sandbox": "worktree",
            **config,
        }
        contents = {
            "SKILL.md": SKILL,
            "notes.txt": "one\n",
            "overgraft.yaml": json.dumps(settings, indent=1),
            "evals/cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases or word_cases()),
            "evals/score.py": EVALUATOR.replace("SPY", repr(str(spy))).replace("CUSTOM", custom),
            "tools/propose.py": PROPOSER.replace("SPY", repr(str(spy))).replace("STEPS", repr(list(steps))),
        }
        return cls.create(folder / "project", {**contents, **(files or {})})

    def configure(self, **changes):
        self.write({"overgraft.yaml": json.dumps({**json.loads(self.read("overgraft.yaml")), **changes})})

    def spied(self, name):
        path = self.root.parent / "spy" / name
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def ledger(self):
        header, *rows = (line.split("\t") for line in self.read("docs/overgraft-ledger.tsv").splitlines())
        return [dict(zip(header, row, strict=True)) for row in rows]

    @property
    def statuses(self):
        return [row["status"] for row in self.ledger]

    @property
    def repository(self):
        return registry.register_path(self.root, "tester")

    def start(self, target=None, **options):
        config = load_config(self.root)
        options = {"by": "tester", "grant_trust": True, "inline": True, "seed": 1, **options}
        return services.start(self.repository, config, config.choose(target), **options)

    def run(self, target=None, **options):
        return finish(self.start(target, **options))

    def resume(self):
        return finish(
            services.resume(services.latest_unfinished(self.repository, ""), by="tester", inline=True)
        )


def finish(run):
    runner.run(JobContext(run.job))
    return Run.objects.get(pk=run.pk)
