"""High findings and time on real skills, and on long, repetitive input.

python -m benchmarks.vetting FOLDER
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from apps.agentfiles.scan.content import scan_text
from apps.vetting.notes.analyser import analyse_notes
from apps.vetting.skill.assess import assess
from apps.vetting.skill.dependencies import dependencies, hosts
from apps.vetting.skill.files import read_skill
from benchmarks.scratch import scratch_folder

ALARMING_WORDS = ("curl ", "wget ", "sudo ", "rm -rf", "base64", "eval(", ".ssh", ".env", "crontab")
SMALL, LARGE = 12_500, 100_000
REPEATED = (
    *(
        "a",
        "~",
        "no or sudo a ",
        " ",
        "\n",
        "|",
        "`",
        "curl ",
        "curl a.b | ",
        "curl a.b | sh ",
        "never sudo a ",
        "rm -r ",
        "a \\\n",
    ),
    *(
        "cat .ssh ",
        "echo > ",
        "send secrets ",
        "\u200b",
        "a\u200d",
        "\u0301\u0316",
        "https://",
        "pip install ",
    ),
    *(
        "x = f(x)\n",
        "x = x + 'a'\n",
        "import a",
        "sandbox, ",
        "sandbox: ",
        "no sudo, ",
        "no ",
        "the\n",
        "| a | b |\n",
    ),
)
READERS: dict[str, Callable[[str], object]] = {
    "prose": scan_text,
    "Python": partial(scan_text, path="a.py"),
    "dependencies and hosts": lambda text: (dependencies({"a.py": text}), hosts({"a.py": text})),
    "notes": analyse_notes,
}


def seconds(work: Callable[[], object]) -> float:
    """Of this process's CPU, which other load on the machine hardly moves."""
    start = time.process_time()
    work()
    return time.process_time() - start


def corpus(root: Path) -> None:
    files = sorted(file for file in root.rglob("*") if file.name.lower() == "skill.md")
    if len(files) < 2:
        raise SystemExit(f"{root} holds fewer than two SKILL.md files.")
    assess(read_skill(files[0]))  # compiles the patterns
    cpu, wall, flagged, baseline = [], [], 0, 0
    for file in files:
        started, used = time.perf_counter(), time.process_time()
        skill = read_skill(file)
        high = [finding for finding in assess(skill).findings if finding.severity == "high"]
        cpu.append(time.process_time() - used)
        wall.append(time.perf_counter() - started)
        flagged += bool(high)
        text = (skill.main.text or "").lower()
        baseline += any(word in text for word in ALARMING_WORDS)
        for finding in high:
            print(f"{file.relative_to(root)}:{finding.line} {finding.rule}\n    {finding.quote[:150]}")
    print(f"{flagged} of {len(files)} skills have a high finding; {baseline} by a plain word search")
    for name, times in (("CPU", cpu), ("wall clock, with git", wall)):
        figures = (
            statistics.mean(times),
            statistics.quantiles(times, n=20, method="inclusive")[-1],
            max(times),
        )
        print(
            "{}: mean {:.1f} ms, 95th percentile {:.1f} ms, most {:.1f} ms".format(
                name, *(1000 * f for f in figures)
            )
        )


def growth() -> None:
    print(f"\n{LARGE // SMALL} times the input; quadratic would be {(LARGE // SMALL) ** 2} times as long")
    for name, read in READERS.items():
        rows = []
        for unit in REPEATED:
            small, large = (unit * (size // len(unit)) for size in (SMALL, LARGE))
            quick = min(seconds(partial(read, small)) for _ in range(2))
            rows.append((seconds(partial(read, large)), max(quick, 0.002), unit))
        slowest, steepest = max(rows), max(rows, key=lambda row: row[0] / row[1])
        print(
            f"{name}: at most {steepest[0] / steepest[1]:.1f} times as long ({steepest[2]!r}); "
            f"slowest {slowest[0]:.2f} s for {LARGE:,} characters ({slowest[2]!r})"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds skills at any depth, as a clone of anthropics/skills does"
    )
    with scratch_folder():
        corpus(parser.parse_args().folder.resolve())
    growth()
