"""An overlay's text as lessons, and its one-line summary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from apps.agentfiles.fields import Fields, read_fields
from apps.agentfiles.markdown import heading_of, headings
from apps.core.text import one_line, shorten, unix_newlines

SUMMARY_LENGTH = 120
LESSON_LEVEL = 2
SOURCE_KEYS, LONGEST_SOURCE = ("repo", "path", "commit_sha", "fetched_at"), 200
UNPARSABLE, EMPTY = "(unparsable frontmatter)", "(empty overlay)"
_BOILERPLATE = re.compile(r".+ [—–-]+ Evolution Overlay", re.IGNORECASE)
_DATED = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)(?:[ T](?P<time>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)?(?P<zone>[+-]\d\d:?\d\d)?)?"
    r"(?: ?(?:UTC|Z))?(?: ?[—–:-]+ | ?[—–] ?| |$)(?P<title>.*)"
)
_TRIGGER = re.compile(r"\*\*Trigger:\*\*(.*)")


@dataclass(frozen=True)
class Lesson:
    title: str
    moment: datetime | None
    has_time: bool
    trigger: str
    text: str
    line: int  # of its heading, counted from 1
    last_line: int


@dataclass(frozen=True)
class Source:
    """Where iEvo copied the skill or agent from, in the overlay's own words."""

    repo: str
    path: str
    commit_sha: str
    fetched_at: str


@dataclass(frozen=True)
class Parsed:
    summary: str
    lessons: tuple[Lesson, ...] = ()
    problem: str = ""
    source: Source | None = None


@dataclass(frozen=True)
class _Heading:
    index: int
    level: int
    text: str


def parse_overlay(text: str) -> Parsed:
    fields = read_fields(text)
    skipped = fields.body_line - 1
    lines = [""] * skipped + unix_newlines(text).removesuffix("\n").split("\n")[skipped:]
    starts = [
        _Heading(index, heading.level, one_line(heading.title))
        for index, heading in headings(lines)
        if heading.level <= LESSON_LEVEL
    ]
    ends = [heading.index for heading in starts[1:]] + [len(lines)]
    lessons = tuple(
        _lesson(heading, lines, end)
        for heading, end in zip(starts, ends, strict=False)
        if heading.level == LESSON_LEVEL
    )
    if fields.error:
        return Parsed(UNPARSABLE, lessons, f"Line {fields.error.line}: {fields.error.message}")
    summary = fields.text("description") or _headline(starts, lessons) or _first_line(lines) or EMPTY
    return Parsed(shorten(summary, SUMMARY_LENGTH), lessons, source=_source(fields))


def newest_first(lessons: Sequence[Lesson]) -> list[Lesson]:
    """By date, the later in the file on a tie; then the undated ones, in the file's order."""
    dated = sorted(((each.moment, each.line, each) for each in lessons if each.moment), reverse=True)
    return [each for _, _, each in dated] + [each for each in lessons if not each.moment]


def _source(fields: Fields) -> Source | None:
    given = fields.values.get("source")
    if not isinstance(given, dict) or not given.get("repo"):
        return None
    return Source(*(shorten(one_line(str(given.get(key) or "")), LONGEST_SOURCE) for key in SOURCE_KEYS))


def _headline(starts: Sequence[_Heading], lessons: Sequence[Lesson]) -> str:
    title = next((heading.text for heading in starts if heading.level == 1), "")
    named = [each.title for each in newest_first(lessons)] if _BOILERPLATE.fullmatch(title) else None
    return next(filter(None, [heading.text for heading in starts] if named is None else named), "")


def _first_line(lines: Sequence[str]) -> str:
    return next(filter(None, (one_line(line) for line in lines if not heading_of(line))), "")


def _lesson(heading: _Heading, lines: Sequence[str], end: int) -> Lesson:
    dated = _DATED.fullmatch(heading.text)
    moment = _moment(dated) if dated else None
    title = dated["title"] if dated and moment else ""
    body = "\n".join(lines[heading.index + 1 : end]).strip("\n")
    trigger = _TRIGGER.match(body)
    return Lesson(
        title=title or heading.text,
        moment=moment,
        has_time=bool(moment and dated and dated["time"]),
        trigger=one_line(trigger[1]) if trigger else "",
        text=body[trigger.end() if trigger else 0 :].strip("\n"),
        line=heading.index + 1,
        last_line=end,
    )


def _moment(dated: re.Match[str]) -> datetime | None:
    time = re.sub(r"^(?=\d:)", "0", dated["time"] or "00:00")
    try:
        return datetime.fromisoformat(f"{dated['day']}T{time}{dated['zone'] or 'Z'}").astimezone(UTC)
    except (ValueError, OverflowError):
        return None
