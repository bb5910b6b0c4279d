"""The engine's own time per experiment: python -m benchmarks.overhead [--files N] [--experiments N].

The evaluator and proposer are shell one-liners. Their cost, measured by running them bare, is subtracted.
The baseline is the obvious way to isolate an experiment: a new `git worktree` for each.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.scratch import scratch_folder
from tests.repositories import commit_all

CASES = 20
# About every fifth proposal scores better, so keeps and discards are both timed.
PROPOSER = 'cat >/dev/null; echo "- A rule" >> SKILL.md; date +%N > NOTE.md; echo Add a rule\n'
EVALUATOR = """\
score=$(( $(wc -l < SKILL.md) + ($(cksum < NOTE.md | cut -d' ' -f1) % 5 == 0 ? 0 : -9) ))
sed "s/}\\$/, \\"score\\": $score}/"
"""


def build(root: Path, files: int, experiments: int, sandbox: str) -> None:
    for number in range(files):
        path = root / "src" / f"package{number // 20}" / f"module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 20)
    config = {
        "editable": ["/SKILL.md", "/NOTE.md"],
        "cases": "cases.jsonl",
        "holdout": 0,
        "evaluator": {"command": ["sh", "score.sh"], "noisy": False},
        "proposer": {"command": ["sh", "propose.sh"]},
        "budget": {"experiments": experiments},
        "sandbox": sandbox,
    }
    (root / "overgraft.yaml").write_text(json.dumps(config))
    (root / "cases.jsonl").write_text("".join(f'{{"id": "{number}"}}\n' for number in range(CASES)))
    (root / "SKILL.md").write_text("# Rules\n")
    (root / "NOTE.md").write_text("0\n")
    (root / "score.sh").write_text(EVALUATOR)
    (root / "propose.sh").write_text(PROPOSER)
    commit_all(root)


def median_seconds(script: str, folder: Path, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def experiment_times(root: Path) -> tuple[list[float], int]:
    """The gaps between the lines that the command prints as each row is ledgered, and the keeps."""
    command = [sys.executable, "-m", "overgraft", "experiment", str(root), "--trust", "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        rows = [(time.perf_counter(), line) for line in process.stderr or [] if line.startswith("exp-")]
    if process.returncode or any(" crash" in line for _, line in rows):
        raise SystemExit(f"The run failed: {rows[-1:]}")
    return [later[0] - earlier[0] for earlier, later in pairwise(rows)], sum(
        " keep" in line for _, line in rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    with scratch_folder() as folder:
        root = folder / "project"
        build(root, options.files, options.experiments, options.sandbox)
        times, keeps = experiment_times(root)
        bare = median_seconds("sh propose.sh < /dev/null; sh score.sh < cases.jsonl", root, 20)
        worktree = median_seconds("git worktree add -q --detach ../new; git worktree remove ../new", root, 5)
    tenth = max(1, len(times) // 10)
    print(f"{options.files:,} files, {len(times):,} experiments, {keeps:,} kept, {CASES} cases each")
    for name, part in (("all", times), ("first tenth", times[:tenth]), ("last tenth", times[-tenth:])):
        slow = sorted(part)[int(len(part) * 0.95)]
        print(f"{name:12} median {statistics.median(part) - bare:.3f} s, 95th percentile {slow - bare:.3f} s")
    print(f"the two commands alone: {bare:.3f} s (subtracted)")
    print(f"baseline, one new git worktree: {worktree:.3f} s")


if __name__ == "__main__":
    main()
