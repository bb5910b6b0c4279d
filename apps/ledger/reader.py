"""Reads a ledger as people save it. A bad row is reported by its line, and the rest is kept."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

from apps.core.numbers import MISSING
from apps.core.text import WINDOWS, decode_leniently, decode_lines, shorten
from apps.ledger.cells import target_of, unguard
from apps.ledger.columns import COLUMNS, NUMBER_COLUMNS, STATUSES
from apps.ledger.figures import has_decimal_commas, parse_figure
from apps.ledger.header import ESSENTIAL_COLUMNS, LINE_END, Header, column_names, find_header
from apps.ledger.records import CONFLICT_MARKERS, CONFLICT_PROBLEM, MOST_LINES_IN_A_CELL, records
from apps.ledger.rows import Ledger, LedgerRow, Problem

FAILURE_CLASS = re.compile(r"--|[a-z_]+")


@dataclass(frozen=True)
class Reading:
    """A ledger, and what is needed to read on from its end."""

    ledger: Ledger = field(default_factory=Ledger)
    header: Header | None = None
    lines: int = 0
    decimal_commas: bool = False
    can_go_on: bool = False


def parse_ledger(content: bytes, name: str) -> Reading:
    """Raises InputError when the file is no ledger at all. `name` is what messages call it."""
    saved = decode_leniently(content)
    header = find_header(saved.text, name)
    if header is None:
        return Reading()
    empty = Reading(Ledger(tuple(filter(None, header.columns))), header)
    reading = _with_rows(empty, header, saved.text, header.line)
    return reading if saved.encoding in ("utf-8", WINDOWS) else replace(reading, can_go_on=False)


def read_on(earlier: Reading, appended: bytes) -> Reading | None:
    """None when the addition could change how earlier rows are read."""
    if not (earlier.can_go_on and earlier.header):
        return None
    reading = _with_rows(earlier, earlier.header, decode_lines(appended), 0)
    return reading if reading.decimal_commas == earlier.decimal_commas else None


def _with_rows(earlier: Reading, header: Header, text: str, skipped: int) -> Reading:
    lines = LINE_END.split(text) if "\r" in text else text.split("\n")
    found = list(records(lines, skipped, header))
    places = [index for index, column in enumerate(header.columns) if column in NUMBER_COLUMNS]
    figures = (cells[at] for _, cells, _ in found for at in places if at < len(cells))
    decimal_commas = earlier.decimal_commas or has_decimal_commas(figures)
    added = tuple(column for column in header.columns if column and column not in COLUMNS)
    rows, problems = [], []
    for number, cells, _ in found:
        line = earlier.lines + number
        try:
            rows.append(_row(line, _named(cells, header.columns), added, decimal_commas=decimal_commas))
        except ValueError as error:
            if not _is_header_again(cells):
                problems.append(Problem(line, str(error)))
    old = earlier.ledger
    ledger = Ledger(old.columns, old.rows + tuple(rows), old.problems + tuple(problems))
    # Lines that are added later could close a quote near the end, and so change a row that was read.
    has_open_quote = any(row.fault and row.line >= len(lines) - MOST_LINES_IN_A_CELL for row in found)
    can_go_on = text.endswith("\n") and not has_open_quote
    return Reading(ledger, header, earlier.lines + len(lines) - 1, decimal_commas, can_go_on)


def _is_header_again(cells: list[str]) -> bool:
    """As where two ledgers were joined."""
    return set(ESSENTIAL_COLUMNS) <= set(column_names(cells))


def _named(cells: list[str], columns: tuple[str, ...]) -> dict[str, str]:
    if len(cells) != len(columns):
        if cells[0].startswith(CONFLICT_MARKERS):
            raise ValueError(CONFLICT_PROBLEM)
        if any(cells[len(columns) :]) or not _only_the_end_is_missing(cells, columns):
            raise ValueError(f"the header has {len(columns)} columns, but this row has {len(cells)}.")
    return dict(zip(columns, cells, strict=False))


def _only_the_end_is_missing(cells: list[str], columns: tuple[str, ...]) -> bool:
    """Editors trim the tabs before empty last cells, and people add columns that older rows lack."""
    missing = [column for column in columns[len(cells) :] if column in COLUMNS]
    return not missing or (missing == ["description"] and bool(FAILURE_CLASS.fullmatch(cells[-1])))


def _row(line: int, cells: dict[str, str], added: tuple[str, ...], *, decimal_commas: bool) -> LedgerRow:
    if (status := cells["status"]) not in STATUSES:
        status = unicodedata.normalize("NFKC", status).lower().rstrip(".")
    if status not in STATUSES:
        raise ValueError(f"status is {shorten(cells['status'], 40)!r}, not one of {', '.join(STATUSES)}.")
    before, after, delta, cost = (
        parse_figure(cells.get(column, ""), column, decimal_commas=decimal_commas)
        for column in NUMBER_COLUMNS
    )
    description = cells.get("description", "")
    return LedgerRow(
        line=line,
        target=target_of(description),
        timestamp=_text(cells.get("timestamp")),
        commit=_text(cells.get("commit")),
        experiment_id=_text(cells["experiment_id"]),
        stage=_text(cells.get("stage")),
        metric_before=before,
        metric_after=after,
        delta=delta,
        cost_usd=cost,
        status=status,
        failure_class=_text(cells.get("failure_class")),
        description=description and _text(description),
        extras=tuple((column, _text(cells.get(column))) for column in added) if added else (),
    )


def _text(cell: str | None) -> str | None:
    return None if not cell or cell == MISSING else unguard(cell)
