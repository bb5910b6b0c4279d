"""Finds the header below any title rows, and with it the separator and the order of the columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from apps.core.errors import InputError
from apps.core.tables import split_row
from apps.ledger.columns import COLUMNS
from apps.ledger.pipes import has_pipe_table

SEPARATORS = ("\t", ",", ";")
MOST_TITLE_ROWS = 50
LINE_END = re.compile(r"\r*\n|\r")
ESSENTIAL_COLUMNS = ("experiment_id", "metric_after", "status")


@dataclass(frozen=True)
class Header:
    columns: tuple[str, ...] = COLUMNS  # "" for a column with no name
    separator: str = "\t"
    newline: str = "\n"
    line: int = 1

    def require(self, wanted: tuple[str, ...], name: str) -> None:
        if missing := [column for column in wanted if column not in self.columns]:
            raise InputError(f"the header has no column named {', '.join(missing)}.", name, self.line)


def find_header(text: str, name: str) -> Header | None:
    """None when the file holds nothing yet."""
    filled = (pair for pair in enumerate(_lines(text), 1) if pair[1][0].strip(" \t,;"))
    first: tuple[int, str] | None = None
    for number, (line, newline) in islice(filled, MOST_TITLE_ROWS):
        first = first or (number, line)
        for separator in SEPARATORS:
            columns = column_names(split_row(line, separator))
            if len(set(columns) & set(COLUMNS)) > len(COLUMNS) // 2:
                return _checked(Header(columns, separator, newline, number), name)
    if first is None:
        return None
    if has_pipe_table(LINE_END.split(text)):
        advice = "Export it as TSV from the Ledger page, and save that in its place."
        raise InputError(f"rows cannot be added to a Markdown table. {advice}", name)
    raise InputError(_not_a_ledger(first[1]), name, first[0])


def column_names(cells: list[str]) -> tuple[str, ...]:
    """The ledger's own columns get their usual spelling, and others keep the file's."""
    usual = (re.sub(r"[\s_-]+", "_", cell.lower().lstrip("#\ufeff ")) for cell in cells)
    return tuple(name if name in COLUMNS else cell for name, cell in zip(usual, cells, strict=True))


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Lazily, because the writer needs only the top of a long file."""
    start = 0
    for end in LINE_END.finditer(text):
        yield text[start : end.start()], end[0][-2:]
        start = end.end()
    yield text[start:], "\n"


def _checked(header: Header, name: str) -> Header:
    header.require(ESSENTIAL_COLUMNS, name)
    if twice := [column for column in header.columns if column and header.columns.count(column) > 1]:
        raise InputError(f"the header has two columns named {twice[0]}. Rename one.", name, header.line)
    return header


def _not_a_ledger(line: str) -> str:
    expected = f"The header of an Overgraft ledger is: {', '.join(COLUMNS)}, with tabs between the names."
    if {"commit", "status", "description"} <= set(re.findall(r"\w+", line.lower())):
        return f"this looks like another tool's results.tsv. Move it elsewhere to read it. {expected}"
    return f"this is not the ledger's header. {expected}"
