"""Claude Code's transcripts."""

import re

from apps.activity.excerpting import beginning
from apps.activity.transcripts.recorder import Record, Recorder, remember, text_of

COMMAND_NAME = re.compile(r"<command-name>/?([^<\s]+)</command-name>")
BUILT_IN_COMMANDS = {"compact", "clear", "exit", "help", "init", "model", "resume", "status"}
REJECTION, FEEDBACK = "The user doesn't want to", "the user said:\n"


def recognises(record: Record) -> bool:
    kind = record.get("type")
    # Headless output has the same rows, without the person's messages and without uuid chains.
    is_headless_output = "parent_tool_use_id" in record
    return not is_headless_output and (
        (kind in ("user", "assistant") and isinstance(record.get("message"), dict))
        or (kind in ("attachment", "system") and "parentUuid" in record)
    )


def read(record: Record, line: int, into: Recorder) -> None:
    if not (reader := READERS.get(record.get("type", ""))):
        return
    if session_id := record.get("sessionId"):
        into.enter(session_id, continues=bool(record.get("parentUuid")))
    into.locate(record.get("cwd"), record.get("gitBranch"))
    into.begin(record.get("uuid"), record.get("timestamp"), line)
    into.in_subagent = bool(record.get("isSidechain"))
    reader(record, into)


def _user(record: Record, into: Recorder) -> None:
    content = record["message"]["content"]
    blocks = content if isinstance(content, list) else []
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for result in results:
        if result.get("is_error"):
            _error(record, result, into)
    if results or into.in_subagent or record.get("isCompactSummary"):
        return
    text = text_of(content).lstrip()
    command = into.session.notes.pop("command", None)
    if record.get("isMeta"):
        if command and text.startswith("Base directory for this skill:") and "sourceToolUseID" not in record:
            _typed_skill(command, into)
    elif text.startswith("[Request interrupted by user"):
        into.interrupted()
        into.human(text.partition("]")[2])
    elif text.startswith("<command-") and (name := COMMAND_NAME.search(text)):
        # Skills put <command-message> first. Any other command is a skill only if a body follows.
        if text.startswith("<command-message>") and name[1] not in BUILT_IN_COMMANDS:
            _typed_skill(name[1], into)
        else:
            into.session.notes["command"] = beginning(name[1])
    elif _is_human(record) and record.get("promptSource") != "system":
        into.human(text)


def _typed_skill(name: str, into: Recorder) -> None:
    into.skill(name, by_user=True)
    into.new_turn()


def _is_human(record: Record) -> bool:
    return bool((record.get("origin") or {}).get("kind", "human") == "human")


def _error(record: Record, result: Record, into: Recorder) -> None:
    text, call_id = text_of(result.get("content")), result.get("tool_use_id")
    if feedback := record.get("userFeedback"):
        into.rejected(call_id, feedback)
    elif text.startswith(REJECTION) or record.get("toolDenialByPerson"):
        into.rejected(call_id, text.partition(FEEDBACK)[2].partition("\n\nNote: The user's next message")[0])
    elif not text.startswith("[Request interrupted by user"):
        into.failed(call_id, text)


def _assistant(record: Record, into: Recorder) -> None:
    message = record["message"]
    if message.get("model") == "<synthetic>":
        return
    content = message.get("content") or []
    into.agent_said(text_of(content))
    for block in content if isinstance(content, list) else ():
        if block.get("type") == "tool_use":
            arguments = block.get("input") or {}
            into.tool(block["name"], block.get("id"), arguments)
            if block["name"] == "Skill" and (skill := arguments.get("skill") or arguments.get("command")):
                into.skill(skill, by_user=False)
    # Each block of a reply is a row that repeats the usage so far.
    replies = into.session.notes.setdefault("replies", {})
    reply = str(message.get("id") or into.key())[:100]
    if reply not in replies:
        remember(replies, reply, into.key())
    usage = message.get("usage") or {}
    cached = usage.get("cache_read_input_tokens") or 0
    fresh = (usage.get("input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
    into.spent(replies[reply], fresh + cached, cached, usage.get("output_tokens"))


def _attachment(record: Record, into: Recorder) -> None:
    attachment = record["attachment"]
    kind = attachment.get("type", "")
    if kind == "queued_command":
        typed = attachment.get("commandMode", "prompt") == "prompt" and not attachment.get("isMeta")
        if typed and _is_human(attachment) and not into.in_subagent:
            into.human(text_of(attachment.get("prompt")), "queued")
    elif kind.startswith("hook_") and "command" in attachment and attachment.get("hookEvent") != "Stop":
        into.hook(attachment.get("hookEvent", ""), attachment["command"])


def _system(record: Record, into: Recorder) -> None:
    if record.get("subtype") == "stop_hook_summary":
        for hook in record.get("hookInfos") or ():
            into.hook("Stop", hook.get("command", ""))


READERS = {"user": _user, "assistant": _assistant, "attachment": _attachment, "system": _system}
TYPES = set(READERS)
