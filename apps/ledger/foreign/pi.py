"""The log of pi-autoresearch: JSON lines, in which each config line after a run starts a new segment."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from apps.core.errors import InputError
from apps.core.text import one_line, storable
from apps.ledger.foreign.table import Record, Table
from apps.ledger.header import LINE_END
from apps.ledger.rows import Problem

COLUMNS = ("run", "commit", "metric", "status", "description", "timestamp")
MINIMIZES = {"lower": True, "higher": False}


def read_log(text: str, name: str) -> Table:
    found: list[Record] = []
    problems, minimizes, columns = [], {}, dict.fromkeys(COLUMNS)
    segments, segment, is_log = 1, "", False
    for number, line in enumerate(LINE_END.split(text), 1):
        if not line.strip():
            continue
        if (entry := _entry(line)) is None:
            problems.append(Problem(number, "this line is not a JSON object."))
        elif entry.get("type") == "config":
            segments += bool(found and found[-1].segment == segment)
            metric = one_line(_cell(entry.get("metricName") or entry.get("metric_name") or "metric"))
            segment, is_log = metric if segments == 1 else f"{metric} ({segments})", True
            direction = _cell(entry.get("bestDirection") or entry.get("direction")).lower()
            if direction in MINIMIZES:
                minimizes[segment] = MINIMIZES[direction]
        elif "run" in entry and entry.get("type") != "hook":
            found.append(Record(number, _cells(entry), segment))
            columns |= dict.fromkeys(found[-1].cells)
        elif not entry.get("type"):
            problems.append(Problem(number, "this line has neither `run` nor `type`."))
    if not (is_log or found):
        raise InputError("this is JSON, but not a pi-autoresearch log: no line is a config or a run.", name)
    return Table(tuple(columns), found, problems, "metric", minimizes)


def _entry(line: str) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) else None


def _cells(entry: dict[str, Any]) -> dict[str, str]:
    cells = {column: _cell(entry.get(column)) for column in COLUMNS}
    with suppress(ValueError, OverflowError, OSError):
        cells["timestamp"] = (
            f"{datetime.fromtimestamp(float(cells['timestamp']) / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
        )
    secondary = entry["metrics"] if isinstance(entry.get("metrics"), dict) else {}
    return {storable(name): _cell(value) for name, value in secondary.items() if name} | cells


def _cell(value: object) -> str:
    return "" if value is None else storable(value if isinstance(value, str) else json.dumps(value)).strip()
