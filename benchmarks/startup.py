"""How soon `serve` answers, what it holds when idle, and how long read-only commands take.

python -m benchmarks.startup [RUNS]
"""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import psutil

from benchmarks.scratch import scratch_folder
from benchmarks.targets import Figure, report
from tests import PROJECT
from tests.repositories import commit_all

OVERGRAFT = [sys.executable, "-P", "-m", "overgraft"]
SERVE_SECONDS, IDLE_MEGABYTES, COMMAND_SECONDS = 5, 400, 0.5
SETTLE_SECONDS = 10
READ_ONLY = (
    "--version",
    "--help",
    "ledger . --json",
    "overlays . --json",
    "skills . --json",
    "doc show docs/queues.md --json",
    "doc context docs/queues.md",
    "vet --text passed --json",
    "vet --skill .claude/skills/printer-check --json",
    "repo list --json",
)


def serve(label: str) -> list[Figure]:
    start = time.perf_counter()
    command = [*OVERGRAFT, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout or () if "http" in line)
            with urlopen(f"{link.partition('/sign-in/')[0]}/sign-in/"):
                seconds = time.perf_counter() - start
            time.sleep(SETTLE_SECONDS)
            root = psutil.Process(process.pid)
            sizes = [each.memory_info().rss / 1e6 for each in (root, *root.children(recursive=True))]
        finally:
            process.send_signal(signal.SIGINT)
    parts = " + ".join(f"{size:.0f}" for size in sizes)
    print(f"serve, {label}: a page in {seconds:.1f} s; idle, {sum(sizes):.0f} MB resident ({parts})")
    return [
        Figure(
            f"`serve` answers, {label}", f"{seconds:.1f} s", f"{SERVE_SECONDS} s", seconds < SERVE_SECONDS
        ),
        Figure(
            f"`serve` idle, {label}",
            f"{sum(sizes):.0f} MB",
            f"{IDLE_MEGABYTES} MB",
            sum(sizes) < IDLE_MEGABYTES,
        ),
    ]


def timed(label: str, command: list[str], root: Path, runs: int) -> float:
    times, used = [], []
    for _ in range(runs + 1):  # the first fills the bytecode cache
        start, before = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
        used.append(sum(os.times()[2:4]) - before)
    median = statistics.median(times[1:])
    print(f"{label:50} median {median:.2f} s, of CPU {statistics.median(used[1:]):.2f} s")
    return median


def main(runs: int) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with scratch_folder() as folder:
        root = shutil.copytree(PROJECT / "examples" / "helpdesk", folder / "project")
        commit_all(root)
        figures = [*serve("first start"), *serve("later start")]
        timed("python -c pass", [sys.executable, "-c", "pass"], root, runs)
        seconds, slowest = max(
            (timed(words, [*OVERGRAFT, *words.split()], root, runs), words) for words in READ_ONLY
        )
    name, measured = f"slowest of {len(READ_ONLY)} read-only commands", f"{seconds:.2f} s (`{slowest}`)"
    report([*figures, Figure(name, measured, f"{COMMAND_SECONDS} s", seconds < COMMAND_SECONDS)])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
