"""The log's lines. People edit the file, so reading forgives, and a decision is a note at its end."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date

from apps.core.text import one_line, unix_newlines
from apps.corrections.rules.topics import kebab

THRESHOLD = 3
NO_AREA = "-"
ENTRY = re.compile(r"(?:[-*+]\s*)?(\d{4})[-/](\d\d?)[-/](\d\d?)\s*\|(.*)")
NOTE = re.compile(r"#\s*(covered-by|renamed|merged|dismissed|restored|moved)\s*:(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    number: int  # of its line
    line: str
    occurrence: int  # 2 for the second of two identical lines
    day: date
    topic: str  # after renames, merges and moves
    area: str
    summary: str
    dismissed: bool = False

    @property
    def identity(self) -> tuple[str, int]:
        return self.line, self.occurrence


@dataclass
class Log:
    entries: list[Entry] = field(default_factory=list)
    successors: dict[str, str] = field(default_factory=dict)  # of labels that were renamed or merged
    covers: list[tuple[str, str]] = field(default_factory=list)  # skill and topic
    unread: list[int] = field(default_factory=list)  # lines that look like entries and are not

    def topics(self) -> dict[str, list[Entry]]:
        grouped: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if not entry.dismissed:
                grouped.setdefault(entry.topic, []).append(entry)
        return grouped

    def current(self, label: str) -> str:
        return self.successors.get(label, label)

    def labels_of(self, topic: str) -> list[str]:
        return [topic, *(old for old, new in self.successors.items() if new == topic)]

    def covering(self, topic: str) -> list[str]:
        return [skill for skill, label in self.covers if self.current(label) == topic]


def entry_line(day: date, topic: str, area: str, summary: str) -> str:
    """Only the summary may hold a bar, because readers split on the first three."""
    return f"- {day} | {topic} | {one_line(area).replace('|', '/') or NO_AREA} | {one_line(summary)}"


def covered_note(skill: str, topic: str) -> str:
    return f"# covered-by: {one_line(skill).replace('|', '/')} | {topic}"


def relabel_note(old: str, new: str, *, merging: bool) -> str:
    return f"# {'merged' if merging else 'renamed'}: {old} | {new}"


def dismissal_note(entry: Entry, *, dismissed: bool) -> str:
    return f"# {'dismissed' if dismissed else 'restored'}: {entry.occurrence} | {entry.line}"


def move_note(entry: Entry, topic: str) -> str:
    return f"# moved: {topic} | {entry.occurrence} | {entry.line}"


def parse_log(text: str) -> Log:
    log, seen = Log(), Counter[str]()
    places: dict[tuple[str, int], int] = {}
    for number, raw in enumerate(unix_newlines(text).split("\n"), start=1):
        line = one_line(raw.replace("\ufeff", ""))
        if note := NOTE.fullmatch(line):
            _apply(log, places, note[1].lower(), note[2])
        elif entry := _entry(log, number, line, seen[line] + 1):
            seen[line] += 1
            places[entry.identity] = len(log.entries)
            log.entries.append(entry)
        elif "|" in line and not line.startswith(("#", "<!--")):
            log.unread.append(number)
    return log


def _entry(log: Log, number: int, line: str, occurrence: int) -> Entry | None:
    if not (match := ENTRY.fullmatch(line)):
        return None
    try:
        day = date(int(match[1]), int(match[2]), int(match[3]))
    except ValueError:
        return None
    label, *rest = (part.strip() for part in match[4].split("|", 2))
    if not rest or not (topic := kebab(label)):
        return None
    area = rest[0] if len(rest) == 2 else ""
    return Entry(number, line, occurrence, day, log.current(topic), area or NO_AREA, rest[-1])


def _apply(log: Log, places: dict[tuple[str, int], int], kind: str, body: str) -> None:
    """A note whose line or topic was since deleted by hand does nothing."""
    first, _, rest = (part.strip() for part in body.partition("|"))
    if kind == "covered-by":
        log.covers.append((first, kebab(rest)))
    elif kind in ("renamed", "merged"):
        if kebab(first) and kebab(rest):
            _relabel(log, kebab(first), kebab(rest))
    else:
        occurrence, _, line = (part.strip() for part in (rest if kind == "moved" else body).partition("|"))
        place = places.get((line, int(occurrence))) if re.fullmatch("[0-9]{1,9}", occurrence) else None
        if place is not None and kind != "moved":
            log.entries[place] = replace(log.entries[place], dismissed=kind == "dismissed")
        elif place is not None and kebab(first):
            log.successors.pop(kebab(first), None)  # so that a merge can be taken back
            log.entries[place] = replace(log.entries[place], topic=kebab(first))


def _relabel(log: Log, old: str, new: str) -> None:
    log.entries[:] = [replace(entry, topic=new) if entry.topic == old else entry for entry in log.entries]
    successors = {label: new if target == old else target for label, target in log.successors.items()}
    log.successors = {label: target for label, target in {**successors, old: new}.items() if label != new}
