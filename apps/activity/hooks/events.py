"""Reduces any agent's hook payload to one small, masked event. Standard library only."""

import os
import re
import time
from datetime import datetime
from pathlib import PurePath
from typing import Any

from apps.activity.agents import AGENTS, CLAUDE, CODEX, COPILOT, agent_home
from apps.activity.excerpting import PATH_ARGUMENTS, beginning, key_of, patched_files, relative

Payload = dict[str, Any]
END = "SessionEnd"
LATEST_MILLISECONDS = 1e14  # the server refuses a later time
OTHER_SPELLINGS = {"UserPromptSubmitted": "UserPromptSubmit", "AgentStop": "Stop"}
# Copilot's own payloads do not name their event. The first of these fields that one has tells it.
TELLING_FIELDS = (
    ("toolResult", "PostToolUse"),
    ("errorContext", "ErrorOccurred"),
    ("error", "PostToolUseFailure"),
    ("toolName", "PreToolUse"),
    ("prompt", "UserPromptSubmit"),
    ("response", "SubagentStop"),
    ("stopReason", "Stop"),
    ("agentName", "SubagentStart"),
    ("trigger", "PreCompact"),
    ("source", "SessionStart"),
    ("reason", END),
)
ARGUMENTS = ("skill", "command", *PATH_ARGUMENTS, "pattern", "url", "query", "description")
DESCRIPTIONS = ("prompt", "last_assistant_message", "response", "message", "file_path")
CAUSES = ("source", "reason", "trigger", "agent_type", "agentType")
SHELL_TOOL = re.compile(r"bash|shell", re.IGNORECASE)
# Copilot calls any command that ran a success. Only the note that ends its output has the exit code.
FAILED_COMMAND = re.compile(r"<(?:shellId: [^<>\n]+ completed|exited) with exit code -?[1-9]\d*>\s*\Z")
WRAP_UP = re.compile(
    r"(?:(?:ok|okay|great|perfect|good|all|we're|i'm)\W+){0,3}"
    r"(?:(?:done|bye|goodbye|thanks|thank you|/exit|wrapping up|ship it|that's all)[^\w?]*){1,3}",
    re.IGNORECASE,
)


def summarise(
    payload: Payload, agent: str = "", configured_as: str = "", arrived: float = 0
) -> Payload | None:
    """`agent` and `configured_as` are what the hook's command line says. Tool output is never kept."""
    session = _text(payload, "parent_agent_id", "parentAgentId", "session_id", "sessionId")
    name = _name(payload, configured_as)
    if not session or not name:
        return None
    transcript = _text(payload, "transcript_path", "transcriptPath")
    agent = _agent(payload, transcript, agent)
    if agent == COPILOT and not transcript:
        transcript = str(agent_home(COPILOT) / "session-state" / PurePath(session).name / "events.jsonl")
    stamped = _seconds(payload.get("timestamp"))
    detail = beginning(_detail(payload))
    from_subagent = _text(payload, "agent_id", "agentId")
    # People say goodbye and leave the session open for days.
    is_ending = name == END or (
        name == "UserPromptSubmit" and not from_subagent and WRAP_UP.fullmatch(detail)
    )
    return {
        # Copilot also runs Claude Code's hooks, and then sends one event twice with one timestamp.
        "key": key_of(session, name, round(stamped * 1000), detail) if stamped else os.urandom(16).hex(),
        "at": stamped or arrived or time.time(),
        "agent": agent,
        "session_id": beginning(session),
        "name": beginning(name, 64),
        "tool": beginning(_text(payload, "tool_name", "toolName")),
        "detail": detail,
        "failed": name.endswith(("Failure", "ErrorOccurred")) or _tool_failed(payload),
        "automatic": bool(from_subagent) or detail.startswith("<task-notification>"),
        "transcript": transcript if is_ending else "",
    }


def _name(payload: Payload, configured_as: str) -> str:
    told = (name for field, name in TELLING_FIELDS if field in payload)
    name = _text(payload, "hook_event_name", "hookName") or configured_as or next(told, "")
    name = name[:1].upper() + name[1:]
    return OTHER_SPELLINGS.get(name, name)


def _tool_failed(payload: Payload) -> bool:
    result = _first(payload, dict, "toolResult", "tool_result") or {}
    if _text(result, "resultType", "result_type") == "failure":
        return True
    output = _text(result, "textResultForLlm", "text_result_for_llm")
    return bool(SHELL_TOOL.search(_text(payload, "tool_name", "toolName")) and FAILED_COMMAND.search(output))


def _agent(payload: Payload, transcript: str, claimed: str) -> str:
    """The payload outranks the command line, since one agent can run another's hooks."""
    file = PurePath(transcript).name
    if file.startswith("rollout-"):
        return CODEX
    if file == "events.jsonl" or (not file and ("timestamp" in payload or "sessionId" in payload)):
        return COPILOT
    return claimed if claimed in AGENTS else CODEX if "turn_id" in payload else CLAUDE


def _detail(payload: Payload) -> str:
    arguments = _first(payload, dict, "tool_input", "toolArgs", "toolInput") or {}
    subject = _text(arguments, *ARGUMENTS) or _text(payload, "toolArgs")
    files = patched_files(subject) if subject.startswith("*** Begin Patch") else [subject]
    subject = ", ".join(relative(file, _text(payload, "cwd")) for file in files)
    error = _text(payload, "error") or _text(_first(payload, dict, "error") or {}, "message")
    described = relative(_text(payload, *DESCRIPTIONS, *CAUSES), _text(payload, "cwd"))
    return ": ".join(filter(None, (subject, error))) or described


def _first(payload: Payload, kind: type, *names: str) -> Any:
    return next(
        (payload[name] for name in names if isinstance(payload.get(name), kind) and payload[name]), None
    )


def _text(payload: Payload, *names: str) -> str:
    return _first(payload, str, *names) or ""


def _seconds(timestamp: object) -> float:
    if isinstance(timestamp, int | float):
        return timestamp / 1000 if 0 < timestamp < LATEST_MILLISECONDS else 0
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return 0
