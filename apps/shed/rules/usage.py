"""How often skills and hooks were used. None always means "no data", never "unused"."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from apps.agentfiles.places import CLAUDE, COPILOT
from apps.agentfiles.settings import Hook

IDLE = timedelta(days=30)
OLD_MEMORY = timedelta(days=60)
EVERY_SESSION = ("SessionStart", "SessionEnd")
EVERY_TURN = ("UserPromptSubmit", "Stop")
EVERY_TOOL_CALL = ("PreToolUse", "PostToolUse")


@dataclass(frozen=True)
class Session:
    agent: str
    started: datetime
    ended: datetime
    turns: int = 0


@dataclass(frozen=True)
class History:
    sessions: Sequence[Session] = ()
    skill_uses: Mapping[str, Sequence[datetime]] = field(default_factory=dict)

    def sessions_in(self, until: datetime, span: timedelta, agents: Collection[str] = ()) -> list[Session]:
        return list(self._during(until - span, until, agents))

    def _during(self, since: datetime, until: datetime, agents: Collection[str]) -> Iterator[Session]:
        return (
            session
            for session in self.sessions
            if session.started <= until and session.ended > since and (not agents or session.agent in agents)
        )

    def covers(self, until: datetime, span: timedelta, agents: Collection[str] = ()) -> bool:
        """Whether one of the agents was watched since before the span, and was seen at work in it."""
        working = {session.agent for session in self.sessions_in(until, span, agents)}
        return any(each.agent in working and each.started <= until - span for each in self.sessions)

    def invocations(self, names: Collection[str], agents: Collection[str], until: datetime) -> int | None:
        uses = sum(until - IDLE < at <= until for name in names for at in self.skill_uses.get(name, ()))
        return uses if uses or (agents and any(self._during(until - IDLE, until, agents))) else None


@dataclass(frozen=True)
class Triggers:
    """What one agent was seen to do in the last 30 days."""

    agent: str
    sessions: Sequence[Session] = ()
    tools: Counter[str] = field(default_factory=Counter)  # from transcripts
    forwarded: Counter[tuple[str, str]] = field(default_factory=Counter)  # by event and tool
    recorded: Counter[tuple[str, str]] = field(default_factory=Counter)  # by event and command

    def firings(self, hook: Hook, command: str) -> int | None:
        """A transcript may leave out a hook that ran silently, so the events that set it off count too."""
        event = hook.event[:1].upper() + hook.event[1:]
        recorded = self.recorded[event, command] + self.recorded[event, ""]
        counts = [
            each for each in (self._forwarded(event, hook), self._implied(event, hook)) if each is not None
        ]
        # Copilot records every hook that it runs, so there silence is evidence.
        is_known = recorded or counts or (self.agent == COPILOT and self.tools)
        return max([recorded, *counts]) if is_known else None

    def _forwarded(self, event: str, hook: Hook) -> int | None:
        seen = {tool: count for (name, tool), count in self.forwarded.items() if name == event}
        return _matching(hook.matcher, seen) if seen else None

    def _implied(self, event: str, hook: Hook) -> int | None:
        if self.agent != CLAUDE or not self.sessions:
            return None  # the others name tools differently in hooks and in transcripts
        if event in EVERY_TOOL_CALL:
            return _matching(hook.matcher, self.tools) if self.tools else None
        if event in EVERY_TURN:
            return sum(session.turns for session in self.sessions) or None
        return len(self.sessions) if event in EVERY_SESSION and hook.matcher in ("", "*") else None


def _matching(matcher: str, tools: Mapping[str, int]) -> int | None:
    """A matcher is a repository's text, so only names, `|` and `.*` are read, and never as a pattern."""
    if matcher in ("", "*"):
        return sum(tools.values())
    if "" in tools or not re.fullmatch(r"(?:[\w|-]|\.\*)+", matcher):
        return None
    choices = [choice.split(".*") for choice in matcher.split("|")]
    return sum(count for tool, count in tools.items() if any(_fits(tool, parts) for parts in choices))


def _fits(tool: str, parts: list[str]) -> bool:
    return tool == parts[0] if len(parts) == 1 else all(part in tool for part in parts)
