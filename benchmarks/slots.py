"""How a run scales with worker slots: python -m benchmarks.slots [--slots N] [--cases N] [--wait SECONDS].

The evaluator waits for each case. The same run is made with one slot and with many, by real worker
processes on PostgreSQL and Redis. Each has its own data folder, which starts empty.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scratch import scratch_folder
from benchmarks.targets import Figure, report
from overgraft.bootstrap import start_django
from tests.repositories import commit_all
from tests.team_servers import team_servers

SLOTS_PER_WORKER = 4
TARGET_SHARE = 13 / 16  # of a perfect speed-up
PROPOSER = 'cat >/dev/null; echo "- A rule" >> SKILL.md; echo Add a rule\n'
EVALUATOR = """\
import json, sys, time, zlib
rules = len(open("SKILL.md").readlines())
for case in map(json.loads, sys.stdin):
    time.sleep({wait})
    print(json.dumps({{"id": case["id"], "score": float(zlib.crc32(case["id"].encode()) % 4 < rules)}}))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    scores: list[tuple[str, int, float]]


def build(root: Path, cases: int, wait: float, slots: int) -> None:
    root.mkdir()
    command = [sys.executable, "-S", "score.py"]
    config = {
        "editable": ["SKILL.md"],
        "cases": "cases.jsonl",
        "holdout": 0,
        "evaluator": {"command": command, "noisy": False, "concurrency": slots},
        "proposer": {"command": ["sh", "propose.sh"]},
        "budget": {"experiments": 1},
    }
    (root / "overgraft.yaml").write_text(json.dumps(config))
    (root / "cases.jsonl").write_text("".join(f'{{"id": "{number}"}}\n' for number in range(cases)))
    (root / "SKILL.md").write_text("# Rules\n")
    (root / "score.py").write_text(EVALUATOR.format(wait=wait))
    (root / "propose.sh").write_text(PROPOSER)
    commit_all(root)


@contextmanager
def worker(folder: Path, *options: str) -> Iterator[None]:
    command = [sys.executable, "-m", "overgraft", "worker", *options]
    variables = {**os.environ, "OVERGRAFT_HOME": str(folder)}
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.terminate()


def timed_run(root: Path, helpers: Sequence[int]) -> Timing:
    """One worker coordinates, with one slot. `helpers` are the slots of those that only evaluate."""
    from apps.experiments import services
    from apps.jobs.models import Job, Worker
    from apps.repos import registry
    from apps.targets.loading import load_config

    with ExitStack() as running:
        running.enter_context(worker(root.with_name(f"{root.name}-coordinator"), "--slots=1"))
        for number, slots in enumerate(helpers):
            folder = root.with_name(f"{root.name}-worker-{number}")
            running.enter_context(worker(folder, f"--slots={slots}", "--evaluate-only"))
        deadline = time.monotonic() + 120
        while Worker.objects.alive().count() <= len(helpers):
            if time.monotonic() > deadline:
                raise SystemExit("The workers did not start.")
            time.sleep(0.1)
        repository = registry.register_path(root, "benchmark")
        run = services.start(repository, load_config(root), "", by="benchmark", seed=1, grant_trust=True)
        while (job := Job.objects.get(pk=run.job_id or 0)).is_active:
            time.sleep(0.5)
    if job.state != Job.State.DONE or not job.finished_at:
        raise SystemExit(f"The run failed: {job.error}")
    scores = sorted(run.trials.values_list("case_id", "seed", "score"))
    return Timing((job.finished_at - job.created_at).total_seconds(), scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=16)
    parser.add_argument("--cases", type=int, default=160)
    parser.add_argument("--wait", type=float, default=1)
    options = parser.parse_args()
    whole, rest = divmod(options.slots - 1, SLOTS_PER_WORKER)
    helpers = [SLOTS_PER_WORKER] * whole + [rest] * bool(rest)
    with scratch_folder() as folder, team_servers(durable=True) as team:
        os.environ.update(team.new_installation())
        start_django()
        timings = []
        for name, others in (("many", helpers), ("one", [])):
            slots = 1 + sum(others)
            build(folder / name, options.cases, options.wait, slots)
            timings.append(timing := timed_run(folder / name, others))
            print(f"slots {slots:3}: {len(timing.scores)} trials in {timing.seconds:.1f} s")
    many, one = timings
    if many.scores != one.scores:
        raise SystemExit("The two runs gave different trials or scores.")
    print("Both runs gave the same seeds and scores.")
    gain, target = one.seconds / many.seconds, TARGET_SHARE * options.slots
    name = f"{options.slots} slots against one"
    report([Figure(name, f"{gain:.1f} times as fast", f"{target:g} times", gain >= target)])


if __name__ == "__main__":
    main()
