"""What a benchmark hands to `benchmarks.team`, and the table that shows it."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

ROW = re.compile(r"\| (.+) \| (.+) \| (.*) \| (yes|NO|) \|")


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str = ""
    met: bool = True


def figure_in(line: str) -> Figure | None:
    """Reads back a row of the table."""
    row = ROW.fullmatch(line)
    return Figure(row[1], row[2], row[3], row[4] != "NO") if row else None


def report(figures: Sequence[Figure]) -> None:
    """Prints a Markdown table. The exit status is 1 when a target is missed."""
    print("\n| figure | measured | target | met |\n|---|---|---|---|")
    for each in figures:
        verdict = ("yes" if each.met else "NO") if each.target else ""
        print(f"| {each.name} | {each.measured} | {each.target} | {verdict} |")
    if not all(each.met for each in figures):
        sys.exit("A target was missed.")
