"""Appends experiments to the ledger. Rows that are already there never change."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from apps.agentfiles.filecache import FileCache
from apps.core.errors import InputError, WorkError
from apps.core.files import sync_folder, write_atomically
from apps.core.numbers import MISSING, format_score
from apps.core.tables import split_row
from apps.core.text import Decoded, decode_leniently, read_bytes, unix_newlines
from apps.ledger.appending import append_whole, locked_for_append
from apps.ledger.cells import description_cell, guard, join_cells
from apps.ledger.columns import COLUMNS, LARGEST_FILE, LEDGER_PATH
from apps.ledger.header import Header, find_header
from apps.ledger.locations import require_checked_out
from apps.repos.confined import inside

COMMIT_LENGTH = 10


@dataclass(frozen=True)
class Entry:
    at: datetime
    commit: str
    stage: str
    before: float | None
    after: float | None
    cost_usd: float | None
    status: str
    failure_class: str | None
    target: str  # "" for the unnamed target
    description: str


def check_appendable(root: Path) -> None:
    """Changes nothing, so that a run can be refused before it costs anything."""
    if _writable_path(root).exists():
        _headers.get(root, LEDGER_PATH)


def append(
    root: Path,
    entry: Entry,
    *,
    reserved: str = "",
    reserve: Callable[[str], None],
    waiting: Callable[[], None] = lambda: None,
) -> str:
    """Returns the row's id, which `reserve` hears first. After a crash, pass that id as `reserved`."""
    path = _writable_path(root)
    try:
        with locked_for_append(path, waiting) as file:
            saved, header = _inspect(file.readall())
            if header and reserved and _has_row(saved.text, header, _cells(entry, reserved)):
                os.fsync(file.fileno())  # the crash may have come between the write and its sync
                return reserved
            experiment_id = f"exp-{_highest_number(saved.text, header) + 1 if header else 1:03d}"
            addition = _addition(saved, header, _cells(entry, experiment_id))
            reserve(experiment_id)
            if saved.can_hold(addition):
                append_whole(file, addition.encode(saved.encoding))
            else:
                write_atomically(path, saved.encode(saved.text + addition, is_table=True))
            if header is None:
                sync_folder(path.parent)
                sync_folder(path.parent.parent)
            return experiment_id
    except OSError as error:
        raise WorkError(f"{LEDGER_PATH}: the row could not be added ({error.strerror or error}).") from error


def _writable_path(root: Path) -> Path:
    path = inside(root, LEDGER_PATH)
    require_checked_out(root)
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if nearest == path:
        if not path.is_file():
            raise InputError(f"this is {'a folder, ' if path.is_dir() else ''}not a file.", LEDGER_PATH)
        if not os.access(path, os.R_OK | os.W_OK):
            raise InputError("the file cannot be written. Check its permissions.", LEDGER_PATH)
    elif not root.is_dir():
        raise InputError("there is no such folder.", root)
    elif not nearest.is_dir():
        raise InputError(f"the file cannot be created, because {nearest.name} is not a folder.", LEDGER_PATH)
    elif not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"the file cannot be created, because {nearest} is not writable.", LEDGER_PATH)
    return path


def _read_header(root: Path, path: str) -> Header | None:
    return _inspect(read_bytes(root / path, path, limit=LARGEST_FILE))[1]


_headers = FileCache(_read_header)  # pages ask too, and a long ledger is many megabytes


def _inspect(content: bytes) -> tuple[Decoded, Header | None]:
    saved = decode_leniently(content)
    header = find_header(saved.text, LEDGER_PATH)
    if header:
        header.require(COLUMNS, LEDGER_PATH)
    if len(content) % len("\n".encode(saved.encoding)):
        cause = "the file ends in the middle of a character. Save it again."
        raise InputError(cause, LEDGER_PATH, saved.text.count("\n") + 1)
    return saved, header


def _highest_number(text: str, header: Header) -> int:
    """One search, because parsing every row would make each experiment slower than the last."""
    earlier_cell = f'(?:"[^"\\n]*+")*+[^{header.separator}\\n]*+{header.separator}'
    pattern = "\n" + earlier_cell * header.columns.index("experiment_id") + r'[ "]*+(?i:exp)-([0-9]{1,18})'
    return max(map(int, re.findall(pattern, text.replace("\r", "\n"))), default=0)


def _has_row(text: str, header: Header, wanted: dict[str, str]) -> bool:
    lines = (line for line in unix_newlines(text).split("\n") if wanted["experiment_id"] in line)
    rows = (dict(zip(header.columns, split_row(line, header.separator), strict=False)) for line in lines)
    # The status tells a whole row from one that a power cut left unfinished.
    identity = ("experiment_id", "commit", "timestamp", "status")
    return any(all(row.get(column) == wanted[column] for column in identity) for row in rows)


def _addition(saved: Decoded, header: Header | None, cells: dict[str, str]) -> str:
    lines = [""] if saved.text and not saved.text.endswith(("\n", "\r")) else []
    if header is None:
        header = Header(newline=saved.newline)
        lines.append(join_cells(header.columns, header.separator))
    lines.append(join_cells((cells.get(column, "") for column in header.columns), header.separator))
    return "".join(line + header.newline for line in lines)


def _cells(entry: Entry, experiment_id: str) -> dict[str, str]:
    before, after = _number(entry.before), _number(entry.after)
    # From the figures as written, so that 0.3 - (0.1 + 0.2) is zero and the row adds up.
    delta = None if MISSING in (before, after) else float(Decimal(after) - Decimal(before))
    return {
        "timestamp": entry.at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "commit": entry.commit[:COMMIT_LENGTH] or MISSING,
        "experiment_id": experiment_id,
        "stage": guard(entry.stage) or MISSING,
        "metric_before": before,
        "metric_after": after,
        "delta": _number(delta, signed=True),
        "cost_usd": _number(entry.cost_usd),
        "status": entry.status,
        "failure_class": guard(entry.failure_class or "") or MISSING,
        "description": description_cell(entry.target, entry.description),
    }


def _number(value: float | None, *, signed: bool = False) -> str:
    return (
        format_score(value, digits=6, signed=signed)
        if value is not None and math.isfinite(value)
        else MISSING
    )
