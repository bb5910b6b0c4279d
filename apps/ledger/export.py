"""Rows as a file to take elsewhere. The CSV and the TSV are ledgers again, and run no formulas."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from apps.core.numbers import MISSING
from apps.ledger.cells import guard, join_cells
from apps.ledger.rows import Cell, LedgerRow

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "json": "application/json",
}


def export(rows: Iterable[LedgerRow], columns: tuple[str, ...], kind: str) -> bytes:
    if kind == "json":
        return json.dumps([row.record(columns) for row in rows], ensure_ascii=False).encode() + b"\n"
    lines = chain([map(guard, columns)], (_cells(row, columns) for row in rows))
    if kind == "csv":
        # Without the mark, Excel reads a CSV in the system's code page.
        return codecs.BOM_UTF8 + "".join(join_cells(line, ",") + "\r\n" for line in lines).encode()
    return "".join(join_cells(line, "\t") + "\n" for line in lines).encode()


def _cells(row: LedgerRow, columns: tuple[str, ...]) -> Iterator[str]:
    for column, value in row.record(columns).items():
        cell = _cell(value)
        # A target's own bracket stays bare, or the row would read back as the unnamed target's.
        yield (
            cell.removeprefix("'")
            if column == "description" and cell.startswith(f"'[{row.target}]") and row.target
            else cell
        )


def _cell(value: Cell) -> str:
    if value is None:
        return MISSING
    return guard(value) if isinstance(value, str) else repr(value)
