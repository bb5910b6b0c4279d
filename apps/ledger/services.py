"""Finds a ledger, and parses it once for as long as the file stays the same."""

import os
import threading
from dataclasses import dataclass, field
from pathlib import Path

from apps.core.errors import InputError
from apps.core.text import read_bytes
from apps.ledger.columns import LARGEST_FILE, LEDGER_PATH
from apps.ledger.directions import Directions, chosen_direction, configured_directions
from apps.ledger.reader import parse_ledger
from apps.ledger.rows import Ledger
from apps.ledger.summary import Summary, summarize
from apps.repos.confined import inside

MOST_CACHED_FILES = 4
MOST_CACHED_SUMMARIES = 16


@dataclass(frozen=True)
class Location:
    root: Path  # where overgraft.yaml would be
    path: Path
    name: str


@dataclass(frozen=True)
class _Parsed:
    identity: tuple[int, ...]
    ledger: Ledger
    summaries: dict[tuple[Directions, str | None], Summary] = field(default_factory=dict)


_parsed: dict[Path, _Parsed] = {}
_parsing = threading.Lock()


def in_repository(root: Path) -> Location:
    return Location(root, inside(root, LEDGER_PATH), LEDGER_PATH)


def locate(place: Path) -> Location:
    """`place` is a ledger file, or any folder of a repository."""
    if not place.exists():
        raise InputError("there is no such file or folder.", place)
    if place.is_dir():
        return in_repository(_root_above(place.resolve()))
    return Location(_root_above(place.absolute().parent.resolve()), place, str(place))


def read_summary(location: Location, *, target: str | None = None, direction: str | None = None) -> Summary:
    directions = configured_directions(location.root) if direction is None else chosen_direction(direction)
    with _parsing:
        parsed = _parse(location)
        if (directions, target) not in parsed.summaries:
            if len(parsed.summaries) >= MOST_CACHED_SUMMARIES:
                parsed.summaries.clear()
            parsed.summaries[directions, target] = summarize(parsed.ledger, directions, target)
        return parsed.summaries[directions, target]


def require_target(summary: Summary, target: str | None) -> None:
    if target is not None and summary.all_targets and target not in summary.all_targets:
        known = ", ".join(map(repr, summary.all_targets))
        raise InputError(f"the ledger has no rows for {target!r}. Its targets are: {known}.", "--target")


def _root_above(folder: Path) -> Path:
    folders = (folder, *folder.parents)
    roots = (each for each in folders if any(os.path.lexists(each / sign) for sign in (LEDGER_PATH, ".git")))
    root = next(roots, folder)
    # Outside git, a ledger further up than the parent belongs to something else.
    return root if root in folders[:2] or (root / ".git").exists() else folder


def _parse(location: Location) -> _Parsed:
    try:
        found = location.path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return _Parsed((), Ledger())
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}).", location.name) from None
    identity = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    parsed = _parsed.pop(location.path, None)
    if parsed is None or parsed.identity != identity:
        content = read_bytes(location.path, location.name, limit=LARGEST_FILE)
        parsed = _Parsed(identity, parse_ledger(content, location.name))
    _parsed[location.path] = parsed
    if len(_parsed) > MOST_CACHED_FILES:
        del _parsed[next(iter(_parsed))]
    return parsed
