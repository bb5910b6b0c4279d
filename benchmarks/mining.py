"""Yield, time and soundness of mining: python -m benchmarks.mining CLONE... [--codeprobe PROGRAM].

Each clone is copied first, and mined with an empty data folder and no configuration, so the time includes
installing the project. A task is sound if doing nothing scores 0 and the real change scores 1.

The peer is codeprobe, from a virtual environment of its own. It runs in the sandbox, without a model or a
network, and takes at most 20 tasks. Its tasks are scored by their own scripts, in the environments that
Overgraft builds, since it builds none.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any

from apps.core.errors import WorkError
from apps.environments import Environments, detect
from apps.repos.git import Git
from apps.sandbox import Call, Sandbox, choose_sandbox
from benchmarks.scratch import scratch_folder

PEERS_MOST, PEERS_FEWEST = 20, 3
TIMEOUT = 600


def copy_of(clone: Path, place: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", clone, place], check=True)
    return place


def overgraft(*arguments: str | Path) -> tuple[dict[str, Any], float]:
    started = time.monotonic()
    command = [sys.executable, "-m", "overgraft", *arguments, "--json"]
    result = subprocess.run(command, capture_output=True, check=False)
    return json.loads(result.stdout), time.monotonic() - started


def measure(root: Path, count: int) -> str:
    mined, seconds = overgraft("task", "mine", root, "--count", str(count), "--trust")
    if not mined.get("tasks"):
        return f"no tasks: {mined.get('error') or ' '.join(mined['warnings'])}"
    verified, verifying = overgraft("task", "verify", root)
    _, again = overgraft("task", "mine", root, "--count", str(len(mined["tasks"])))
    scores = [(task["idle"], task["solution"]) for task in verified["tasks"]]
    reasons = Counter(each["kind"] for each in mined["rejected"]).most_common()
    lines = [
        f"{summary(scores, seconds)}; verified in {verifying:.0f} s; a second search took {again:.1f} s",
        f"left out {len(mined['rejected'])}: {', '.join(f'{number} {reason}' for reason, number in reasons)}",
        *mined["warnings"],
        *(f"{task['id']}: {task['problem']}" for task in verified["tasks"] if task["problem"]),
    ]
    return "\n             ".join(lines)


def summary(scores: list[tuple[float | None, float | None]], seconds: float) -> str:
    text = f"{len(scores)} tasks in {seconds:.0f} s, {scores.count((0, 1))} sound"
    pairs = [(idle, solution) for idle, solution in scores if idle is not None and solution is not None]
    if pairs:
        idle, solution = (mean(side) for side in zip(*pairs, strict=True))
        text += f"; of {len(pairs)} scored, doing nothing gets {idle:.2f} and the real change {solution:.2f}"
    return text


def measure_peer(program: Path, root: Path, count: int) -> str:
    sandbox, wanted = choose_sandbox("bubblewrap"), max(PEERS_FEWEST, min(count, PEERS_MOST))
    python = str(program.with_name("python"))
    command = [python, str(program), "mine", str(root), f"--count={wanted}", "--no-llm", "--no-interactive"]
    started = time.monotonic()
    outcome = sandbox.run(Call(command, root, TIMEOUT, mounts=[program.parents[1]]), lambda: None)
    seconds = time.monotonic() - started
    tasks = sorted(root.glob(".codeprobe/tasks/*/metadata.json"))
    if not tasks:
        return f"no tasks of {wanted} in {seconds:.0f} s: it {outcome.failure(TIMEOUT) or 'found none'}"
    recipe = detect(Git(root), "HEAD")
    if recipe is None:
        return summary([(None, None)] * len(tasks), seconds)
    environments = Environments(sandbox, root, recipe)
    scores = []
    for task in tasks:
        idle, solution = (
            peers_score(task.parent, root, environments, sandbox, solved) for solved in (False, True)
        )
        scores.append((idle, solution))
    return f"{summary(scores, seconds)}; asked for {wanted}"


def peers_score(
    task: Path, root: Path, environments: Environments, sandbox: Sandbox, solved: bool
) -> float | None:
    solution = json.loads((task / "metadata.json").read_text())["metadata"]["ground_truth_commit"]
    git, checkout = Git(root), root.with_name("peers-checkout")
    try:
        environment = environments.get(git, git.text("rev-parse", f"{solution}^"))
    except WorkError:
        return None
    shutil.rmtree(checkout, ignore_errors=True)
    Git(copy_of(root, checkout)).run("checkout", "--quiet", f"{solution}^")
    if solved:
        Git(checkout).run("read-tree", "-u", "--reset", solution)
    environment.attach(checkout)
    script = shutil.copytree(task, checkout / ".git" / "task") / "tests" / "test.sh"
    call = Call(["bash", str(script)], checkout, TIMEOUT, settings={"TASK_REPO_ROOT": str(checkout)})
    outcome = sandbox.run(environment.apply(call), lambda: None)
    printed = re.search(r"^composite_score=([\d.]+)$", outcome.stdout, re.MULTILINE)
    return float(printed[1]) if printed else float(outcome.status == 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--codeprobe", type=Path, help="the program, such as VENV/bin/codeprobe")
    options = parser.parse_args()
    for clone in options.clones:
        with scratch_folder() as folder:
            print(f"{clone.name} at {Git(clone).text('rev-parse', '--short', 'HEAD')}", flush=True)
            print(f"  overgraft  {measure(copy_of(clone, folder / clone.name), options.count)}", flush=True)
            if options.codeprobe:
                root = copy_of(clone, folder / "peer" / clone.name)
                print(
                    f"  codeprobe  {measure_peer(options.codeprobe.absolute(), root, options.count)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
