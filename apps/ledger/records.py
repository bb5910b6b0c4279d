"""A table's lines as rows of cells, without blank rows and comments."""

import re
from collections.abc import Iterator

from apps.ledger.cells import split_cells
from apps.ledger.header import Header

MOST_LINES_IN_A_CELL = 50
CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
CONFLICT_PROBLEM = "this is a marker of a git conflict. Keep the rows of both sides and remove it."
COMMENT_OR_FENCE = re.compile(r"#|```|\x1a$")


def records(lines: list[str], index: int, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row from `lines[index]` on, with its line number."""
    while index < len(lines):
        end = _end_of_record(lines, index, header) if '"' in lines[index] else index + 1
        cells = split_cells("\n".join(lines[index:end]), header.separator)
        is_comment = COMMENT_OR_FENCE.match(cells[0]) and not any(cells[1:])
        if any(cells) and not is_comment:
            yield index + 1, cells
        index = end


def may_run_on(lines: list[str], header: Header) -> bool:
    """Whether lines added after these could close a quoted cell, and so change an earlier row."""
    return any(_opens_a_cell(line, header) for line in lines[-MOST_LINES_IN_A_CELL - 1 :])


def _opens_a_cell(line: str, header: Header) -> bool:
    return line.count('"') % 2 == 1 and (line.startswith('"') or header.separator + '"' in line)


def _end_of_record(lines: list[str], start: int, header: Header) -> int:
    """A quoted cell may hold line breaks, but a stray quote must not swallow the rows below it."""
    text = lines[start]
    if not _opens_a_cell(text, header):
        return start + 1
    for index in range(start + 1, min(len(lines), start + MOST_LINES_IN_A_CELL)):
        if lines[index].count(header.separator) >= len(header.columns) - 2:
            break
        text += "\n" + lines[index]
        if text.count('"') % 2 == 0:
            return index + 1
    return start + 1
