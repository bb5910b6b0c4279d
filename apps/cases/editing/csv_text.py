"""Rewrites single rows of a CSV file."""

from collections.abc import Mapping
from typing import Any

from apps.cases.case import as_text
from apps.cases.formats import Record, csv_rows, find_header
from apps.core.tables import join_row


class CsvText:
    def __init__(self, separator: str) -> None:
        self._separator = separator  # for a new file

    def append(self, text: str, key: str, fields: Mapping[str, Any]) -> str:
        if not text.strip():
            text = join_row([*fields], self._separator) + "\n"
        for name in fields:
            text = _with_column(text, name)
        cells = {name.lower(): cell(value) for name, value in fields.items()}
        row = join_row([cells.get(column, "") for column in _columns(text)], find_header(text)[0])
        if not text.endswith("\n"):
            text += "\n"
        return f"{text}{row}\n"

    def set(self, text: str, record: Record, name: str, value: Any) -> str:
        text = _with_column(text, name)
        columns, cells = _columns(text), _cells(text, record.line)
        cells += [""] * (len(columns) - len(cells))
        cells[columns.index(name.lower())] = cell(value)
        return _with_row(text, record.line, [join_row(cells, find_header(text)[0])])

    def remove(self, text: str, record: Record) -> str:
        return _with_row(text, record.line, [])


def cell(value: Any) -> str:
    return as_text(value).strip()


def _columns(text: str) -> list[str]:
    return [name.strip().lower() for name in _cells(text, find_header(text)[1])]


def _cells(text: str, line: int) -> list[str]:
    return next(cells for start, cells in csv_rows(text, find_header(text)[0], "") if start >= line)


def _with_column(text: str, name: str) -> str:
    if name.lower() in _columns(text):
        return text
    separator, line = find_header(text)
    lines = text.split("\n")
    lines[line - 1] += separator + join_row([name], separator)
    return "\n".join(lines)


def _with_row(text: str, line: int, rows: list[str]) -> str:
    lines = text.split("\n")
    starts = (start for start, _ in csv_rows(text, find_header(text)[0], "") if start > line)
    following = next(starts, len(lines) + (not text.endswith("\n")))
    return "\n".join(lines[: line - 1] + rows + lines[following - 1 :])
