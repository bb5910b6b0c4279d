"""Another tool's table as a ledger. Its own columns stay, under their own names."""

import re
from contextlib import suppress
from dataclasses import replace

from apps.ledger.cells import unguard
from apps.ledger.columns import OTHER
from apps.ledger.directions import Directions
from apps.ledger.figures import NO_VALUE
from apps.ledger.foreign import vocabulary as words
from apps.ledger.foreign.layout import Layout, choose_metric, layout_of
from apps.ledger.foreign.pi import read_log
from apps.ledger.foreign.results import read_results
from apps.ledger.foreign.table import Record, Table
from apps.ledger.rows import Cell, Ledger, LedgerRow, Problem

ALWAYS_SHOWN = ("status", "metric_after")
JSON_START = re.compile(r'\s*+(?:(?:#|//|```).*+\s*+)*+[{\[]\s*["{]')  # also below comments or a fence


def read_table(text: str, name: str) -> Table:
    return read_log(text, name) if JSON_START.match(text) else read_results(text, name)


def ledger_of(table: Table, wanted_metric: str | None, name: str) -> Ledger:
    layout = layout_of(table)
    metric = choose_metric(table, layout, wanted_metric, name)
    rows, problems = [], list(table.problems)
    held: dict[str, float] = {}  # each segment's score so far, which a row is measured against
    for record in table.records:
        try:
            row = _row(record, table.columns, layout, metric)
        except ValueError as error:
            problems.append(Problem(record.line, str(error)))
            continue
        if (score := row.score) is not None:
            if row.status != "baseline" and (before := held.get(row.target)) is not None:
                row = replace(row, metric_before=before, delta=float(f"{score - before:.10g}"))
            if row.status in ("baseline", "keep"):
                held[row.target] = score
        rows.append(row)
    columns = (*table.columns, *(column for column in ALWAYS_SHOWN if column not in table.columns))
    problems.sort(key=lambda problem: problem.line)
    return Ledger(
        columns, tuple(rows), tuple(problems), is_foreign=True, metric=metric, metrics=layout.figures
    )


def without_false_zeros(ledger: Ledger, directions: Directions) -> Ledger:
    """A discarded 0 that would beat every keep is a run that failed, whatever else was logged beside it."""
    held: dict[str, list[float]] = {}
    for row in ledger.rows:
        if row.status in ("baseline", "keep") and row.score is not None:
            held.setdefault(row.target, []).append(row.score)
    beaten = {
        target
        for target, scores in held.items()
        if (min(scores) > 0 if directions.minimizes(target, keeps_fall=False) else max(scores) < 0)
    }
    rows = (
        replace(row, metric_after=None, metric_before=None, delta=None)
        if row.status == "discard" and row.score == 0 and row.target in beaten
        else row
        for row in ledger.rows
    )
    return replace(ledger, rows=tuple(rows))


def _row(record: Record, columns: tuple[str, ...], layout: Layout, metric: str) -> LedgerRow:
    values = {column: _value(record.cells.get(column, ""), column, layout) for column in columns}
    text = {role: _text(record.cells.get(column, "")) for role, column in layout.roles.items()}
    status = _status(text.get("status") or "", layout)
    if status == OTHER and words.plain(record.cells.get(columns[0], "")) in words.TOTALS:
        raise ValueError("this row sums up others, and is no experiment.")
    has_figures = any(isinstance(values[column], float) for column in layout.figures)
    if not has_figures and not any(text.values()):
        raise ValueError("this row has no number, status or description, and is no experiment.")
    try:
        score = layout.figure(record.cells.get(metric, ""), metric)
    except ValueError:
        if status != "crash":
            raise
        score = None
    # These tools log a run that measured nothing as a row of zeros, and not always as a crash.
    if (
        status not in ("baseline", "keep", "crash")
        and score == 0
        and not any(values[each] for each in layout.figures)
    ):
        score = None
    word = (text.get("status") or "").lower() or None
    if "status" in text and word not in ("0", "1"):
        values[layout.roles["status"]] = word
    cost = values.get(layout.roles.get("cost_usd", ""))
    return LedgerRow(
        line=record.line,
        target=record.segment,
        timestamp=text.get("timestamp"),
        commit=text.get("commit"),
        experiment_id=text.get("experiment_id"),
        stage=None if word in (status, *words.YES_OR_NO) else word,
        metric_before=None,
        metric_after=score,
        delta=None,
        cost_usd=cost if isinstance(cost, float) else None,
        status=status,
        failure_class=None,
        description=text.get("description"),
        extras=tuple(values.items()),
    )


def _status(cell: str, layout: Layout) -> str:
    if (
        words.plain(layout.roles.get("status", "")) in words.YES_OR_NO_COLUMNS
        and cell.lower() in words.YES_OR_NO
    ):
        return words.YES_OR_NO[cell.lower()]
    return words.known_status(cell) or OTHER


def _value(cell: str, column: str, layout: Layout) -> Cell:
    if column in layout.figures and "/" not in cell:
        with suppress(ValueError):
            return layout.figure(cell, column)
    # A commit of digits alone is still a name.
    if (
        cell.isdecimal()
        and len(cell) < 16
        and column in (layout.roles.get("experiment_id"), layout.roles.get("status"))
    ):
        return int(cell)
    return _text(cell)


def _text(cell: str) -> str | None:
    return None if cell in NO_VALUE else unguard(cell)
