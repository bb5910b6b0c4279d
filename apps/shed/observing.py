"""Reads what transcripts and hook events recorded, in a fixed number of queries."""

from collections import defaultdict
from datetime import datetime

from django.db.models import Count, Max, Min, Q, Sum

from apps.activity.models import Action, EventTally, HookEvent, Message
from apps.agentfiles.places import CLAUDE, CODEX, COPILOT
from apps.repos.models import Repository
from apps.shed.rules.usage import IDLE, OLD_MEMORY, History, Session, Triggers

AGENT_NAMES = {"claude": CLAUDE, "codex": CODEX, "copilot": COPILOT}
MOST_MESSAGES = 5_000


def history(repository: Repository) -> History:
    """A session that only hooks reported counts too, until its transcript arrives."""
    without_transcript = Q(repository=repository) & ~Q(
        session_id__in=repository.conversations.values("session_id")
    )
    prompts = Sum("events", filter=Q(name="UserPromptSubmit", automatic=False), default=0)
    rows = [
        *repository.conversations.values_list("agent", "started_at", "ended_at", "turns"),
        *EventTally.objects.filter(without_transcript)
        .values("session_id", "agent")
        .annotate(first=Min("first_at"), last=Max("last_at"), turns=prompts)
        .values_list("agent", "first", "last", "turns"),
    ]
    invoked = Action.objects.filter(repository=repository, kind=Action.Kind.SKILL).values_list("name", "at")
    announced = HookEvent.objects.filter(
        without_transcript, name="PostToolUse", tool__in=("Skill", "skill")
    ).values_list("detail", "at")
    uses = defaultdict(list)
    for name, at in (*invoked, *announced):
        uses[name.rpartition(":")[2]].append(at)  # a plugin's skills are called as plugin:name
    return History([Session(AGENT_NAMES[row[0]], row[1], row[2], row[3]) for row in rows], uses)


def triggers(repository: Repository, seen: History, now: datetime) -> dict[str, Triggers]:
    found = {name: Triggers(name, seen.sessions_in(now, IDLE, [name])) for name in AGENT_NAMES.values()}
    actions = Action.objects.filter(repository=repository, at__gt=now - IDLE)
    tools = actions.filter(kind=Action.Kind.TOOL).values_list("conversation__agent", "name")
    for agent, tool, count in tools.annotate(count=Count("pk")):
        found[AGENT_NAMES[agent]].tools[tool] = count
    hooks = actions.filter(kind=Action.Kind.HOOK).values_list("conversation__agent", "name", "detail")
    for agent, event, command, count in hooks.annotate(count=Count("pk")):
        found[AGENT_NAMES[agent]].recorded[event, command] = count
    events = EventTally.objects.filter(repository=repository, last_at__gt=now - IDLE)
    for agent, event, tool, count in events.values_list("agent", "name", "tool").annotate(
        count=Sum("events")
    ):
        found[AGENT_NAMES[agent]].forwarded[event, tool] = count
    return found


def recent_texts(repository: Repository, now: datetime) -> list[str]:
    """One for each turn: what was said, and the files and commands that the agent touched."""
    turns = Message.objects.filter(repository=repository, at__gt=now - OLD_MEMORY).order_by("-at")
    rows = turns.values_list("text", "agent_said", "files", "commands")[:MOST_MESSAGES]
    return [" ".join((text, said, *files, *commands)) for text, said, files, commands in rows]
