"""Reads a ledger as people save it. A bad row is reported by its line, and the rest is kept."""

import re
import unicodedata
from collections.abc import Iterator

from apps.core.numbers import MISSING
from apps.core.text import shorten
from apps.ledger.cells import split_cells, target_of, unguard
from apps.ledger.columns import COLUMNS, NUMBER_COLUMNS, STATUSES
from apps.ledger.encodings import decode_leniently
from apps.ledger.figures import has_decimal_commas, parse_figure
from apps.ledger.header import ESSENTIAL_COLUMNS, LINE_END, Header, column_names, find_header
from apps.ledger.rows import Ledger, Problem, Row

MOST_LINES_IN_A_CELL = 50
CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
COMMENT_OR_FENCE = re.compile(r"#|```|\x1a$")
FAILURE_CLASS = re.compile(r"--|[a-z_]+")


def parse_ledger(content: bytes, name: str) -> Ledger:
    """Raises InputError when the file is no ledger at all. `name` is what messages call it."""
    text = decode_leniently(content).text
    header = find_header(text, name)
    if header is None:
        return Ledger()
    records = list(_records(LINE_END.split(text) if "\r" in text else text.split("\n"), header))
    places = [index for index, column in enumerate(header.columns) if column in NUMBER_COLUMNS]
    decimal_commas = has_decimal_commas(cells[at] for _, cells in records for at in places if at < len(cells))
    added = tuple(column for column in header.columns if column and column not in COLUMNS)
    rows, problems = [], []
    for line, cells in records:
        try:
            rows.append(_row(line, _named(cells, header.columns), added, decimal_commas=decimal_commas))
        except ValueError as error:
            if not _is_header_again(cells):
                problems.append(Problem(line, str(error)))
    return Ledger(tuple(filter(None, header.columns)), tuple(rows), tuple(problems))


def _records(lines: list[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    index = header.line
    while index < len(lines):
        end = _end_of_record(lines, index, header) if '"' in lines[index] else index + 1
        cells = split_cells("\n".join(lines[index:end]), header.separator)
        is_comment = COMMENT_OR_FENCE.match(cells[0]) and not any(cells[1:])
        if any(cells) and not is_comment:
            yield index + 1, cells
        index = end


def _end_of_record(lines: list[str], start: int, header: Header) -> int:
    """A quoted cell may hold line breaks, but a stray quote must not swallow the rows below it."""
    text = lines[start]
    if text.count('"') % 2 == 0 or not (text.startswith('"') or header.separator + '"' in text):
        return start + 1
    for index in range(start + 1, min(len(lines), start + MOST_LINES_IN_A_CELL)):
        if lines[index].count(header.separator) >= len(header.columns) - 2:
            break
        text += "\n" + lines[index]
        if text.count('"') % 2 == 0:
            return index + 1
    return start + 1


def _is_header_again(cells: list[str]) -> bool:
    """As where two ledgers were joined."""
    return set(ESSENTIAL_COLUMNS) <= set(column_names(cells))


def _named(cells: list[str], columns: tuple[str, ...]) -> dict[str, str]:
    if len(cells) != len(columns):
        if cells[0].startswith(CONFLICT_MARKERS):
            raise ValueError("this is a marker of a git conflict. Keep the rows of both sides and remove it.")
        if any(cells[len(columns) :]) or not _only_the_end_is_missing(cells, columns):
            raise ValueError(f"the header has {len(columns)} columns, but this row has {len(cells)}.")
    return dict(zip(columns, cells, strict=False))


def _only_the_end_is_missing(cells: list[str], columns: tuple[str, ...]) -> bool:
    """Editors trim the tabs before empty last cells, and people add columns that older rows lack."""
    missing = [column for column in columns[len(cells) :] if column in COLUMNS]
    return not missing or (missing == ["description"] and bool(FAILURE_CLASS.fullmatch(cells[-1])))


def _row(line: int, cells: dict[str, str], added: tuple[str, ...], *, decimal_commas: bool) -> Row:
    status = unicodedata.normalize("NFKC", cells["status"]).lower().rstrip(".")
    if status not in STATUSES:
        raise ValueError(f"status is {shorten(cells['status'], 40)!r}, not one of {', '.join(STATUSES)}.")
    before, after, delta, cost = (
        parse_figure(cells.get(column, ""), column, decimal_commas=decimal_commas)
        for column in NUMBER_COLUMNS
    )
    description = cells.get("description", "")
    return Row(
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
        extras=tuple((column, _text(cells.get(column))) for column in added),
    )


def _text(cell: str | None) -> str | None:
    return None if not cell or cell == MISSING else unguard(cell)
