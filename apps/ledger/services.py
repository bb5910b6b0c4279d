"""Reads a ledger once, and after that only what was appended."""

import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from apps.core.errors import InputError
from apps.core.text import decode_leniently, read_bytes
from apps.ledger.columns import LARGEST_FILE, LEDGER_PATH
from apps.ledger.directions import Directions, chosen_direction, configured_directions
from apps.ledger.foreign.direction import direction_of
from apps.ledger.foreign.reader import ledger_of, read_table, without_false_zeros
from apps.ledger.foreign.table import Table
from apps.ledger.header import LINE_END
from apps.ledger.locations import Location, in_repository, require_checked_out
from apps.ledger.pipes import as_tab_separated, has_pipe_table
from apps.ledger.reader import Reading, parse_ledger, read_on
from apps.ledger.summary import Summary, summarize
from apps.ledger.tally import Tally

MOST_CACHED_BYTES = 64 * 1024 * 1024
MOST_CACHED_SUMMARIES = 16
SLOW_TO_READ_BYTES = 500_000
OWN_COLUMN = re.compile(r"metric[ _-]+before", re.IGNORECASE)


@dataclass(frozen=True)
class _Parsed:
    identity: tuple[int, ...] = ()
    content: bytes = b""
    reading: Reading = field(default_factory=Reading)
    tally: Tally = field(default_factory=Tally)
    foreign: Table | None = None
    summaries: dict[tuple[Directions | None, str | None, str | None], Summary] = field(default_factory=dict)


_parsed: dict[Path, _Parsed] = {}
_parsing = threading.Lock()


def read_summary(
    location: Location, *, target: str | None = None, direction: str | None = None, metric: str | None = None
) -> Summary:
    """Raises QuestionError when another tool's ledger leaves the metric or its direction open."""
    directions = None if direction is None else chosen_direction(direction)
    if location.name == LEDGER_PATH:
        require_checked_out(location.root)
    with _parsing:
        parsed = _parse(location)
        if not parsed.foreign:
            directions = directions or configured_directions(location.root)
        if (key := (directions, target, metric)) not in parsed.summaries:
            if len(parsed.summaries) >= MOST_CACHED_SUMMARIES:
                parsed.summaries.clear()
            parsed.summaries[key] = _summary(parsed, location.name, *key)
        return parsed.summaries[key]


def require_target(summary: Summary, target: str | None) -> None:
    if target is not None and summary.all_targets and target not in summary.all_targets:
        known = ", ".join(map(repr, summary.all_targets))
        raise InputError(f"the ledger has no rows for {target!r}. Its targets are: {known}.", "--target")


def read_ahead(roots: Iterable[Path]) -> None:
    """So that the first visitor after a start does not wait for a long ledger."""
    for root in roots:
        with suppress(InputError, OSError):
            location = in_repository(root, LEDGER_PATH)
            if location.path.stat().st_size > SLOW_TO_READ_BYTES:
                read_summary(location)


def _summary(
    parsed: _Parsed, name: str, directions: Directions | None, target: str | None, metric: str | None
) -> Summary:
    if parsed.foreign:
        ledger = ledger_of(parsed.foreign, metric, name)
        directions = directions or direction_of(parsed.foreign, ledger, name)
        ledger = without_false_zeros(ledger, directions)
        return summarize(ledger, Tally(ledger.rows), directions, target)
    if metric not in (None, parsed.reading.ledger.metric):
        raise InputError("this is for other tools' ledgers. Overgraft's own has one metric.", "--metric")
    return summarize(parsed.reading.ledger, parsed.tally, directions or Directions(), target)


def _parse(location: Location) -> _Parsed:
    try:
        found = location.path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return _Parsed()
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}).", location.name) from None
    identity = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    parsed = _parsed.pop(location.path, None) or _Parsed()
    if parsed.identity != identity:
        content = read_bytes(location.path, location.name, limit=LARGEST_FILE)
        parsed = _grown(parsed, identity, content) or _read(identity, content, location.name)
    while _parsed and found.st_size + sum(len(each.content) for each in _parsed.values()) > MOST_CACHED_BYTES:
        del _parsed[next(iter(_parsed))]
    _parsed[location.path] = parsed
    return parsed


def _grown(earlier: _Parsed, identity: tuple[int, ...], content: bytes) -> _Parsed | None:
    """All the old bytes are compared: someone may have corrected a row as well."""
    reading = content.startswith(earlier.content) and read_on(
        earlier.reading, content[len(earlier.content) :]
    )
    if not reading:
        return None
    earlier.tally.extend(reading.ledger.rows[len(earlier.reading.ledger.rows) :])
    return _Parsed(identity, content, reading, earlier.tally)


def _read(identity: tuple[int, ...], content: bytes, name: str) -> _Parsed:
    try:
        reading = parse_ledger(content, name)
    except InputError:
        text = decode_leniently(content).text
        if has_pipe_table(lines := LINE_END.split(text)):
            parsed = _read(identity, as_tab_separated(lines).encode(), name)
            return replace(parsed, content=content, reading=replace(parsed.reading, can_go_on=False))
        if name.endswith(Path(LEDGER_PATH).name) or OWN_COLUMN.search(text.lstrip().partition("\n")[0]):
            raise  # Overgraft's own, with a damaged header
        return _Parsed(identity, content, foreign=read_table(text, name))
    return _Parsed(identity, content, reading, Tally(reading.ledger.rows))
