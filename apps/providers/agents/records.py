"""What an agent did, in the same shape for every program."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LARGEST_TRANSCRIPT = 200_000_000


@dataclass
class Step:
    """A tool call, or with no `tool` something that the agent said."""

    tool: str
    text: str
    result: str = ""
    failed: bool = False
    is_command: bool = False  # `text` is a shell command
    is_reasoning: bool = False  # what the model thought, where the program shows it
    seconds: float = 0  # from the program's start until it told of this step


@dataclass(frozen=True)
class Tokens:
    model: str
    input: int  # the cached ones included
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass
class Record:
    steps: dict[str, Step] = field(default_factory=dict)  # by the program's own id
    skills: list[str] = field(default_factory=list)
    tokens: dict[str, Tokens] = field(default_factory=dict)  # by request, since programs repeat them
    output: str = ""
    dollars: float | None = None  # as the program gives them
    are_dollars_guessed: bool = False  # Claude Code makes up a price for a model that it does not know
    succeeded: bool = False  # by its final record: exit statuses mislead
    error: str = ""  # the latest that it has not recovered from
    status: int = 0  # that error's HTTP status
    fault: str = ""  # completes "The agent ...", when its surroundings spoilt the session
    seconds: float = 0  # from the program's start until its latest line
    has_gap: bool = False  # it printed too much, so it was stopped and the rest is missing
    # These three are for a program that answers in plain lines, and reports its cost in parts.
    answer_lines: list[str] = field(default_factory=list)
    answer_size: int = 0
    has_unknown_cost: bool = False

    @property
    def tool_calls(self) -> list[Step]:
        return [step for step in self.steps.values() if step.tool]

    def add(self, key: str, step: Step) -> None:
        step.seconds = self.seconds
        self.steps[key or str(len(self.steps))] = step
        self.error, self.status = "", 0

    def say(self, text: str) -> None:
        if text.strip():
            self.add("", Step("", text))

    def think(self, text: str) -> None:
        if text.strip():
            self.add("", Step("", text, is_reasoning=True))

    def cut_off(self, fault: str) -> None:
        self.has_gap, self.fault = True, fault

    def invoke(self, skill: str) -> None:
        if skill and skill not in self.skills:
            self.skills.append(skill)


@dataclass(frozen=True)
class Event:
    """A line of JSON. The formats are unstable, so whatever is absent or of another type reads as empty."""

    value: Any
    line: str = ""  # as it was printed

    def __getitem__(self, key: str) -> "Event":
        return Event(self.value.get(key) if isinstance(self.value, dict) else None)

    def __iter__(self) -> Iterator["Event"]:
        return map(Event, self.value if isinstance(self.value, list) else [])

    def items(self) -> list[tuple[str, "Event"]]:
        return [(key, self[key]) for key in self.value] if isinstance(self.value, dict) else []

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def amount(self) -> float | None:
        return float(self.value) if type(self.value) in (int, float) and 0 <= self.value < 1e15 else None

    @property
    def count(self) -> int:
        return int(self.amount or 0)

    @property
    def shown(self) -> str:
        """A tool's arguments: its shell command where it has one."""
        return self["command"].text or self.text or json.dumps(self.value or {}, ensure_ascii=False)


def event_of(line: str) -> Event:
    try:
        return Event(json.loads(line), line)
    except (ValueError, RecursionError):
        return Event(None, line)


def events(lines: Iterable[str | bytes]) -> Iterator[Event]:
    for line in lines:
        try:
            yield Event(json.loads(line))
        except (ValueError, RecursionError):
            continue  # a warning, or a line cut short


def transcript_events(home: Path, pattern: str) -> Iterator[Event]:
    """The agent could write in its home, so only plain files that really lie there are read."""
    for path in sorted(home.glob(pattern)):
        is_plain = path.is_file() and path.resolve().is_relative_to(home.resolve())
        if is_plain and path.stat().st_size < LARGEST_TRANSCRIPT:
            with path.open("rb") as file:
                yield from events(file)
