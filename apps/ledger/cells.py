"""Lines split into cells and joined again, and text that stays text in a spreadsheet."""

import re
from collections.abc import Iterable
from functools import cache

from apps.core.text import one_line

# Apostrophes that were already there count too, or taking one off would be ambiguous.
MISREAD = re.compile(r"""'*[=+\-@"\[]""")
TARGET_PREFIX = re.compile(r"\[([^\]]+)\](?: |$)")


def split_cells(line: str, separator: str) -> list[str]:
    """Quotes count only around a whole cell: people also type `"Verify" step added` by hand."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = _cell_pattern(separator).findall(line + separator)
    return [(quoted.replace('""', '"') or plain).strip() for quoted, plain in cells]


def join_cells(cells: Iterable[str], separator: str) -> str:
    def needs_quotes(cell: str) -> bool:
        return separator in cell or (separator != "\t" and '"' in cell)

    return separator.join(
        '"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells
    )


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


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    return re.compile(f'(?: *"((?:[^"]++|"")*+)" *|([^{separator}]*)){separator}')
