"""Copilot CLI's event logs."""

from apps.activity.excerpting import key_of
from apps.activity.transcripts.recorder import Record, Recorder


def recognises(record: Record) -> bool:
    known = ("session.start", "session.resume", "user.message", "assistant.message")
    return record.get("type") in known and isinstance(record.get("data"), dict)


def read(record: Record, line: int, into: Recorder) -> None:
    if reader := READERS.get(record.get("type", "")):
        into.in_subagent = bool(record.get("agentId"))
        # Copilot has no forks, so an id means something only within its session.
        into.begin(f"{into.session.id} {record.get('id', line)}", record.get("timestamp"), line)
        reader(record.get("data") or {}, into)


def _session(data: Record, into: Recorder) -> None:
    into.enter(data.get("sessionId") or into.session.id)
    context = data.get("context") or {}
    into.locate(context.get("cwd"), context.get("branch"), context.get("headCommit"))


def _user(data: Record, into: Recorder) -> None:
    if not into.in_subagent and data.get("source") in (None, "user"):
        into.human(data["content"], "queued" if data.get("delivery") == "steering" else "typed")


def _assistant(data: Record, into: Recorder) -> None:
    into.agent_said(data.get("content") or "")


def _tool_start(data: Record, into: Recorder) -> None:
    arguments = data.get("arguments") or {}
    if isinstance(arguments, str):  # a patch
        arguments = {"input": arguments}
    into.tool(data["toolName"], data.get("toolCallId"), arguments)


def _tool_end(data: Record, into: Recorder) -> None:
    call_id = data.get("toolCallId")
    if into.session.notes.get("rejected") == key_of(call_id):
        return
    if data.get("success") is False:
        into.failed(call_id, (data.get("error") or {}).get("message", ""))
    elif (data.get("shellExecution") or {}).get("exitCode"):
        into.failed(call_id, (data.get("result") or {}).get("content", ""))


def _permission(data: Record, into: Recorder) -> None:
    result = data.get("result") or {}
    if result.get("kind") == "denied-interactively-by-user":
        into.session.notes["rejected"] = key_of(data.get("toolCallId"))
        into.rejected(data.get("toolCallId"), result.get("feedback") or "")


def _skill(data: Record, into: Recorder) -> None:
    by_user = data.get("trigger") == "user-invoked"
    into.skill(data["name"], by_user=by_user)
    if by_user:
        into.new_turn()


def _usage(data: Record, into: Recorder) -> None:
    usage = data["usage"]
    counts = (usage.get(name) for name in ("inputTokens", "cacheReadTokens", "outputTokens"))
    into.spent(into.key(), *counts)


def _hook(data: Record, into: Recorder) -> None:
    into.hook(data["hookType"])


def _abort(data: Record, into: Recorder) -> None:
    if "user" in data.get("reason", "user"):
        into.interrupted()


READERS = {
    "session.start": _session,
    "session.resume": _session,
    "user.message": _user,
    "assistant.message": _assistant,
    "tool.execution_start": _tool_start,
    "tool.execution_complete": _tool_end,
    "permission.completed": _permission,
    "skill.invoked": _skill,
    "session.usage_record": _usage,
    "hook.end": _hook,
    "abort": _abort,
}
TYPES = set(READERS)
