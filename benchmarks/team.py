"""The targets for a team, in one table: python -m benchmarks.team [PART ...].

Each part runs in a process of its own. For its options, run it as python -m benchmarks.PART.
"""

import argparse
import subprocess
import sys

from benchmarks.targets import Figure, figure_in, report
from tests import PROJECT

PARTS = {
    "slots": "16 slots against one",
    "scale": "pages at scale",
    "hook_rate": "500 hook events a second",
    "startup": "start-up",
    "kills": "200 random kills",
}


def run(part: str) -> list[Figure]:
    """A part that prints no table, or fails with none missed, is judged by its exit status."""
    print(f"\n{PARTS[part]}:", flush=True)
    figures, last = [], ""
    command = [sys.executable, "-u", "-m", f"benchmarks.{part}"]
    with subprocess.Popen(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if figure := figure_in(line):
                figures.append(figure)
            elif not line.startswith("|"):
                print(f"  {(last := line)}", flush=True)
    has_passed = process.returncode == 0
    if not figures or has_passed != all(each.met for each in figures):
        figures.append(Figure(PARTS[part], last or "no result", "no failure", has_passed))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(PARTS)}")
    report([figure for part in parts for figure in run(part)])


if __name__ == "__main__":
    main()
