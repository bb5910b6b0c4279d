"""A ledger's cells, with text that stays text in a spreadsheet."""

import re
from collections.abc import Iterable

from apps.core.tables import join_row
from apps.core.text import one_line

# Apostrophes that were already there count too, or taking one off would be ambiguous.
MISREAD = re.compile(r"""'*[=+\-@"\[]""")
TARGET_PREFIX = re.compile(r"\[([^\]]+)\](?: |$)")


def join_cells(cells: Iterable[str], separator: str) -> str:
    """Between tabs a quote stays bare, so that `cut` and `awk` see the text."""
    row = list(cells)
    if separator == "\t" and not any("\t" in cell for cell in row):
        return "\t".join(row)
    return join_row(row, separator)


def guard(text: str) -> str:
    text = one_line(text)
    return f"'{text}" if MISREAD.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and MISREAD.match(cell) else cell


def description_cell(target: str, description: str) -> str:
    return one_line(f"[{target}] {description}") if target else guard(description)


def target_of(cell: str) -> str:
    named = TARGET_PREFIX.match(cell)
    return named[1] if named else ""
