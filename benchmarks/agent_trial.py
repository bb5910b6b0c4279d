"""Overgraft's own time for one trial of an agent: python -m benchmarks.agent_trial [--files N] [--trials N].

The agent is a shell script that edits one file, and the check runs one test with unittest. Their cost,
measured by running them bare, is subtracted. The baseline is the plain way to give an agent a repository
without history: `git archive` into a new folder, `git init`, `git add --all` and `git commit`, and
its removal afterwards.
"""

import argparse
import json
import random
import resource
import statistics
import sys
import time
from pathlib import Path

from benchmarks.overhead import median_seconds
from benchmarks.scratch import scratch_folder
from overgraft.bootstrap import start_django
from overgraft.output import StepNotes
from tests.repositories import commit_all

AGENT = "cat > /dev/null; echo 'value = 1' > answer.py; echo Done"
CHECK = f"{sys.executable} -m unittest discover -s tests -p test_answer.py"
TEST = """\
import unittest
class Test(unittest.TestCase):
    def test_value(self):
        import answer
        self.assertEqual(answer.value, 1)
"""
PLAIN = """\
mkdir ../plain; git archive HEAD | tar -x -C ../plain; cd ../plain
git init -q; git add --all; git -c user.name=a -c user.email=a@localhost -c gc.auto=0 commit -qm Start
cd ..; rm -rf plain"""


def build(root: Path, files: int, sandbox: str) -> None:
    """One file in ten is a test. Each has about 4 kB of text that packs about as well as source code."""
    chance = random.Random(0)
    words = [f"name{chance.getrandbits(16)}" for _ in range(200)]
    for number in range(files):
        name = f"src/package{number // 20}/module{number}.py" if number % 10 else f"tests/test_{number}.py"
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(
            "".join("{} = {}({}, {})\n".format(*chance.choices(words, k=4)) for _ in range(100))
        )
    config = {
        "editable": ["/AGENTS.md"],
        "cases": "evals/cases.json",
        "evaluator": {"agent": {"command": ["sh", "-c", AGENT]}},
        "sandbox": sandbox,
    }
    (root / "evals").mkdir()
    (root / "evals/cases.json").write_text(json.dumps([{"input": "Set the value to 1", "check": CHECK}]))
    (root / "overgraft.yaml").write_text(json.dumps(config))
    (root / "AGENTS.md").write_text("# Rules\n")
    (root / "answer.py").write_text("value = 0\n")
    (root / "tests/test_answer.py").write_text(TEST)
    commit_all(root)


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def trial_times(root: Path, count: int) -> tuple[float, list[tuple[float, float]]]:
    """The seconds until the first trial can start, and each trial's by the clock and the processor."""
    from apps.experiments.rehearsals import planned_workspace
    from apps.experiments.services import plan
    from apps.repos import registry
    from apps.targets.loading import load_config
    from apps.trials.rehearsal import rehearse
    from apps.trials.trial import Evaluator
    from apps.trials.types import TrialRequest

    started, times = time.perf_counter(), []
    repository, config = registry.register_path(root, "benchmark"), load_config(root)
    workspace = planned_workspace(
        repository, plan(repository, config, config.choose(None), "evaluation"), StepNotes()
    )
    rehearse(workspace)
    first, evaluator = time.perf_counter() - started, Evaluator(workspace)
    for seed in range(count):
        started, used = time.perf_counter(), processor_seconds()
        batch = evaluator.run([TrialRequest(workspace.base_commit, workspace.cases[0], seed)])
        times.append((time.perf_counter() - started, processor_seconds() - used))
        if [result.score for result in batch.scored] != [1]:
            raise SystemExit(f"The trial failed: {batch.crash or batch.outage or batch.results[0].feedback}")
    return first, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    with scratch_folder() as folder:
        root = folder / "project"
        build(root, options.files, options.sandbox)
        start_django()
        first, times = trial_times(root, options.trials)
        bare = median_seconds(f"({AGENT}) < /dev/null; {CHECK}", root, 5)
        plain = median_seconds(PLAIN, root, 3)
    clock, processor = map(statistics.median, zip(*times, strict=True))
    slowest = max(seconds for seconds, _ in times) - bare
    print(f"{options.files:,} files, {options.trials:,} trials")
    print(f"one trial: median {clock - bare:.2f} s, slowest {slowest:.2f} s")
    print(f"the agent and the check alone: {bare:.2f} s (subtracted)")
    print(f"processor time of one trial, with nothing subtracted: {processor:.2f} s")
    print(f"once a run, the first checkout and the rehearsal: {first:.1f} s")
    print(f"baseline, a new repository for each trial: {plain:.2f} s")


if __name__ == "__main__":
    main()
