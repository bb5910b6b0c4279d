"""A small Python project whose history holds tasks, and an agent that runs a script on them."""

import json
import sys
from dataclasses import dataclass, field

from tests.projects import Project

# One function a task. Each body is a text that the agent must not be able to find anywhere.
FUNCTIONS = {
    "double": ("return number + number  # answer-double", 6),
    "square": ("return number * number  # answer-square", 9),
    "negate": ("return 0 - number  # answer-negate", -3),
    "halve": ("return number / 2  # answer-halve", 1.5),
}
CODE, TESTS = "sums/__init__.py", "tests/test_sums.py"
FIRST_CODE = "def same(number):\n    return number\n"
FIRST_TESTS = "import unittest\n\nimport sums\n\n\nclass Sums(unittest.TestCase):\n"
FIRST_FILES = {
    CODE: FIRST_CODE,
    TESTS: f"{FIRST_TESTS}    def test_same(self):\n        self.assertEqual(sums.same(3), 3)\n",
    "tests/__init__.py": "",
    ".gitignore": "__pycache__/\n*.log\n",
}
AGENT = """\
import json, os, subprocess, sys
from pathlib import Path
task = sys.stdin.read()
name = task.split("`")[1] if "`" in task else ""
BODIES = {"double": "2 * number", "square": "number ** 2", "negate": "-number", "halve": "number * 0.5"}
def append(path, text):
    with open(path, "a") as file:
        file.write(text)
def solve():
    append("sums/__init__.py", f"def {name}(number):\\n    return {BODIES[name]}\\n")
def shell(command):
    return subprocess.getoutput(command)
def rules():
    return Path("AGENTS.md").read_text() if Path("AGENTS.md").exists() else ""
"""


class Quiet:
    def progress(self, text, done=0, total=0):
        pass

    def check(self):
        pass


def id_of(name):
    return f"{TESTS}::Sums::test_{name}"


@dataclass
class History(Project):
    tasks: list = field(default_factory=list)

    @classmethod
    def make(cls, folder, count=2, *, then=None, now=None):
        """`then` are files of the first commit, and `now` of the last."""
        project = cls.create(folder / "project", FIRST_FILES | (then or {}))
        for name, (body, result) in list(FUNCTIONS.items())[:count]:
            base = project.head
            assertion = f"self.assertEqual(sums.{name}(3), {result})  # hidden-{name}"
            test = f"\n    def test_{name}(self):\n        {assertion}\n"
            code = f"\n\ndef {name}(number):\n    {body}\n"
            solution = project.commit({CODE: project.read(CODE) + code, TESTS: project.read(TESTS) + test})
            project.tasks.append(
                {
                    "id": name,
                    "input": f"Add `{name}` to sums.",
                    "base_commit": base,
                    "solution_commit": solution,
                    "fail_to_pass": [id_of(name)],
                    "pass_to_pass": [id_of("same")],
                }
            )
        settings = {
            "editable": ["/AGENTS.md"],
            "cases": "evals/tasks.jsonl",
            "tests": {"runner": "unittest"},
            "evaluator": {"agent": "claude"},
        }
        project.save_tasks()
        files = {"AGENTS.md": "Today's rules.\n", "overgraft.yaml": json.dumps(settings), **(now or {})}
        project.commit({"evals/tasks.jsonl": project.read("evals/tasks.jsonl"), **files})
        return project

    def save_tasks(self):
        self.write({"evals/tasks.jsonl": "".join(json.dumps(task) + "\n" for task in self.tasks)})

    def hire(self, script, **evaluator):
        """Makes the script the agent."""
        folder = self.root.parent / "agent"
        folder.mkdir(exist_ok=True)
        (folder / "agent.py").write_text(AGENT + script)
        command = [sys.executable, "-S", str(folder / "agent.py")]
        self.configure(
            evaluator={"agent": {"command": command}, "noisy": False, **evaluator}, mounts=[str(folder)]
        )
        return self

    def evaluate(self):
        """The run, and each task's trial by its id."""
        run = self.run(kind="evaluation")
        return run, {trial.case_id: trial for trial in run.trials.all()}
