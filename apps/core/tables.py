"""Reads and writes CSV and TSV, for cases and for ledgers."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from _csv import Reader

csv.field_size_limit(2**31 - 1)  # each caller limits the size of the whole file


class TableRow(NamedTuple):
    line: int  # on which it starts, counted from 1
    cells: list[str]
    fault: str = ""  # why its quotes are not valid CSV. The row is then that one line, as it was typed


def read_rows(
    lines: Sequence[str],
    separator: str,
    *,
    start: int = 0,
    may_continue: Callable[[Sequence[str]], bool] = lambda further_lines: True,
) -> Iterator[TableRow]:
    """Each row from `lines[start]` on. A stray quote spoils only its own row.

    A quoted cell may hold line breaks, unless `may_continue` rejects the lines that it would take in.
    """
    while start < len(lines):
        first = start
        reader = _reader((lines[index] + "\n" for index in range(first, len(lines))), separator)
        try:
            for cells in reader:
                end = first + reader.line_num
                if end > start + 1 and not may_continue(lines[start + 1 : end]):
                    raise csv.Error("a quote is never closed")
                yield TableRow(start + 1, cells)
                start = end
        except csv.Error as error:
            yield TableRow(start + 1, _as_typed(lines[start], separator), str(error))
            start += 1


def split_row(line: str, separator: str) -> list[str]:
    """The cells of one line, without the blanks around them."""
    return [cell.strip() for cell in next(read_rows([line], separator)).cells]


def join_row(cells: Iterable[str], separator: str) -> str:
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n").writerow(cells)
    return stream.getvalue().removesuffix("\n")


def _reader(lines: Iterable[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _as_typed(line: str, separator: str) -> list[str]:
    """People leave blanks after a closing quote, and type quotes that are text: `"Verify" step added`."""
    unpadded = re.sub(f'" +(?={re.escape(separator)}|$)', '"', line)
    try:
        return next(_reader([unpadded], separator))
    except csv.Error:
        return line.split(separator)
