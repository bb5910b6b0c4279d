"""A table's lines as rows of cells, without blank rows and comments."""

import re
from collections.abc import Iterator, Sequence

from apps.core.tables import TableRow, read_rows
from apps.ledger.header import Header

MOST_LINES_IN_A_CELL = 50
CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
CONFLICT_PROBLEM = "this is a marker of a git conflict. Keep the rows of both sides and remove it."
COMMENT_OR_FENCE = re.compile(r"#|```|\x1a$")


def records(lines: list[str], start: int, header: Header) -> Iterator[TableRow]:
    """Each row from `lines[start]` on."""

    def may_continue(further_lines: Sequence[str]) -> bool:
        """Two stray quotes must not swallow the rows between them."""
        return len(further_lines) < MOST_LINES_IN_A_CELL and all(
            line.count(header.separator) < len(header.columns) - 2 for line in further_lines
        )

    for line, padded, fault in read_rows(lines, header.separator, start=start, may_continue=may_continue):
        cells = [cell.strip() for cell in padded]
        if any(cells[1:]) or (any(cells) and not COMMENT_OR_FENCE.match(cells[0])):
            yield TableRow(line, cells, fault)
