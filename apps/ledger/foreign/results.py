"""A results.tsv. An agent writes it row by row, so its columns vary and its header may be missing."""

import re
from collections.abc import Sequence
from itertools import islice

from apps.core.errors import InputError
from apps.core.tables import split_row
from apps.ledger.figures import PLAIN
from apps.ledger.foreign.table import Record, Table
from apps.ledger.foreign.vocabulary import ROLES, known_status, plain
from apps.ledger.header import LINE_END, MOST_TITLE_ROWS, SEPARATORS, Header
from apps.ledger.records import CONFLICT_MARKERS, CONFLICT_PROBLEM, records
from apps.ledger.rows import Problem

ROLE_NAMES = {name for names in ROLES.values() for name in names}
HASH = re.compile(r"[0-9a-f]{6,40}")
GAP = re.compile(r" {2,}")
LEAST_COLUMNS = 3


def read_results(text: str, name: str) -> Table:
    lines = _with_tabs(LINE_END.split(text))
    header = _find_header(lines, name)
    columns, spellings = header.columns, [plain(column) for column in header.columns]
    status_at = next((spellings.index(each) for each in ROLES["status"] if each in spellings), None)
    found, problems = [], []
    for line, cells, _ in records(lines, header.line, header):
        if list(map(plain, cells)) == spellings:
            continue
        try:
            fitted = _fitted(cells, header, status_at)
        except ValueError as error:
            problems.append(Problem(line, str(error)))
        else:
            found.append(
                Record(line, {column: cell for column, cell in zip(columns, fitted, strict=False) if column})
            )
    return Table(tuple(filter(None, columns)), found, problems)


def _with_tabs(lines: list[str]) -> list[str]:
    """`echo` without -e writes a backslash and a t, and editors and terminals turn tabs into spaces."""
    lines = [line if "\t" in line or line.count("\\t") < 2 else line.replace("\\t", "\t") for line in lines]
    first = next(filter(str.strip, lines), "")
    names = [*map(plain, GAP.split(first.strip()))]
    if len(names) < LEAST_COLUMNS or ROLE_NAMES.isdisjoint(names) or any(map(first.count, SEPARATORS)):
        return lines
    return [line if "\t" in line else GAP.sub("\t", line.strip()) for line in lines]


def _find_header(lines: Sequence[str], name: str) -> Header:
    filled = [*islice((pair for pair in enumerate(lines, 1) if pair[1].strip(" \t,;")), MOST_TITLE_ROWS)]
    for number, line in filled:
        separator = max(SEPARATORS, key=lambda each: (each == "\t" and each in line, line.count(each)))
        cells = split_row(line.lstrip("#\ufeff"), separator)
        if sum(map(bool, cells)) < LEAST_COLUMNS:
            continue
        if not any(PLAIN.fullmatch(cell) for cell in cells):
            if ROLE_NAMES.intersection(map(plain, cells)):
                return Header(
                    _distinct(
                        [cell and (plain(cell) if plain(cell) in ROLE_NAMES else cell) for cell in cells]
                    ),
                    separator,
                    line=number,
                )
        elif not line.startswith("#") and any(map(known_status, cells)):
            return Header(_invented_names(cells), separator, line=number - 1)
    raise InputError(
        "this is not a ledger. One needs a header with a status, commit, run or description column, "
        "and tabs, commas or semicolons between its cells, or a Markdown table.",
        name,
        filled[0][0] if filled else None,
    )


def _invented_names(cells: list[str]) -> tuple[str, ...]:
    names = [f"column_{number}" for number in range(1, len(cells) + 1)]
    if HASH.fullmatch(cells[0]) or cells[0] == "baseline":
        names[0] = "commit"
    if not PLAIN.fullmatch(cells[-1]):
        names[-1] = "description"
    statuses = [at for at, cell in enumerate(cells) if known_status(cell)]
    names[next((at for at in statuses if names[at].startswith("column_")), statuses[-1])] = "status"
    return tuple(names)


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(f"{name}_{at + 1}" if name and name in names[:at] else name for at, name in enumerate(names))


def _fitted(cells: list[str], header: Header, status_at: int | None) -> list[str]:
    """A row of another length is used only when its status shows that no cell has moved."""
    width = len(header.columns)
    if cells[0].startswith(CONFLICT_MARKERS):
        raise ValueError(CONFLICT_PROBLEM)
    in_place = status_at is not None and status_at < len(cells) and known_status(cells[status_at])
    if (len(cells) != width or not in_place) and (aligned := _unpadded(cells, header, status_at)):
        return aligned
    if len(cells) >= width and not any(cells[width:]):
        return cells
    if len(cells) < width and (
        in_place
        or (
            len(cells) == width - 1
            and header.columns[-1] in ("", *ROLES["description"])
            and status_at is None
        )
    ):
        return cells
    if in_place and header.columns[-1] in ROLES["description"]:
        return [*cells[: width - 1], f"{header.separator.strip()} ".join(cells[width - 1 :])]
    raise ValueError(f"the header has {width} columns, but this row has {len(cells)}.")


def _unpadded(cells: list[str], header: Header, status_at: int | None) -> list[str] | None:
    """People line columns up with further tabs, in the header or in a row."""
    places, filled = [at for at, column in enumerate(header.columns) if column], [*filter(None, cells)]
    if status_at is None or len(filled) != len(places):
        return None
    placed = dict(zip(places, filled, strict=True))
    aligned = [placed.get(at, "") for at in range(len(header.columns))]
    return aligned if known_status(aligned[status_at]) else None
