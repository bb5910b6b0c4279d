"""Writes a transcript in each agent's format from a list of turns.

    write_transcript(tmp_path / "a.jsonl", "claude", [
        Turn("Add a greeting", reply="Added it.", edits=["app.py"]),
        Turn("no, use single quotes", kind="feedback"),
        "thanks",  # short for Turn("thanks")
    ], cwd=checkout.root)

The same `session` with more turns gives a file that starts with the same bytes, as resuming does.
"""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

AGENTS = ("claude", "codex", "copilot")
START = datetime(2026, 3, 2, 9, tzinfo=UTC)


@dataclass(frozen=True)
class Turn:
    """What the person says, and then what the agent does."""

    text: str
    reply: str = "Done."
    kind: str = "typed"  # or queued, feedback, interruption. Codex has no feedback: it is written as typed
    edits: Sequence[str] = ()
    commands: Sequence[str] = ()
    failing: Sequence[str] = ()  # commands that exit 1
    skills: Sequence[str] = ()


def write_transcript(path, agent, turns, *, cwd="/srv/shop", session=None, start=START):
    """Each call is a new conversation unless `session` is given. Returns `path`."""
    rows = records(agent, turns, cwd=cwd, session=session, start=start)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def home_path(home, agent, session):
    """Where the agent itself would keep the transcript."""
    return (
        Path(home)
        / {
            "claude": f".claude/projects/-project/{session}.jsonl",
            "codex": f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{session}.jsonl",
            "copilot": f".copilot/session-state/{session}/events.jsonl",
        }[agent]
    )


def records(agent, turns, *, cwd="/srv/shop", session=None, start=START):
    writer = {"claude": Claude, "codex": Codex, "copilot": Copilot}[agent]
    writer = writer(session or str(uuid.uuid4()), str(cwd), start)
    writer.open()
    for turn in (Turn(turn) if isinstance(turn, str) else turn for turn in turns):
        writer.human(turn.text, turn.kind)
        for name in turn.skills:
            writer.skill(name)
        for command in (*turn.commands, *turn.failing):
            writer.shell(command, failed=command in turn.failing)
        for file in turn.edits:
            writer.edit(f"{cwd}/{file}")
        if turn.reply:
            writer.reply(turn.reply)
    return writer.rows


class Writer:
    def __init__(self, session, cwd, start):
        self.session, self.cwd, self.start = session, cwd, start
        self.rows, self.ids = [], count()

    def new_id(self):
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.session}/{next(self.ids)}"))

    def add(self, **row):
        moment = self.start + timedelta(seconds=len(self.rows))
        self.rows.append(
            {**row, "timestamp": moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")}
        )


class Claude(Writer):
    def open(self):
        self.rows.append({"type": "mode", "mode": "normal", "sessionId": self.session})

    def row(self, kind, **fields):
        place = {"sessionId": self.session, "cwd": self.cwd, "gitBranch": "main", "isSidechain": False}
        self.add(type=kind, uuid=self.new_id(), parentUuid=self.rows[-1].get("uuid"), **place, **fields)

    def user(self, content, **fields):
        self.row("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block):
        usage = {"input_tokens": 80, "cache_read_input_tokens": 20, "output_tokens": 10}
        self.row(
            "assistant",
            message={"id": self.new_id(), "role": "assistant", "content": [block], "usage": usage},
        )

    def call(self, name, arguments, result="ok", failed=False, **fields):
        call = self.new_id()
        self.assistant({"type": "tool_use", "id": call, "name": name, "input": arguments})
        self.user(
            [{"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}], **fields
        )

    def human(self, text, kind):
        if kind == "queued":
            self.add(type="queue-operation", operation="enqueue", content=text, sessionId=self.session)
            self.row(
                "attachment", attachment={"type": "queued_command", "prompt": text, "commandMode": "prompt"}
            )
        elif kind == "feedback":
            result = f"The user doesn't want to proceed with this tool use. the user said:\n{text}"
            self.call("Write", {}, result, failed=True, userFeedback=text)
        else:
            if kind == "interruption":
                self.user([{"type": "text", "text": "[Request interrupted by user]"}])
            self.user(text, origin={"kind": "human"})

    def skill(self, name):
        self.call("Skill", {"skill": name})

    def shell(self, command, failed):
        self.call("Bash", {"command": command}, "It broke." if failed else "ok", failed)

    def edit(self, path):
        self.call("Edit", {"file_path": path})

    def reply(self, text):
        self.assistant({"type": "text", "text": text})


class Codex(Writer):
    def open(self):
        git = {"branch": "main", "commit_hash": "c0ffee" * 6 + "c0ff"}
        self.row("session_meta", id=self.session, cwd=self.cwd, git=git, history_mode="paginated")
        rules = [{"type": "input_text", "text": "# AGENTS.md instructions for .\n\nDon't add dependencies."}]
        self.row("response_item", type="message", role="user", content=rules)

    def row(self, kind, **payload):
        self.add(type=kind, ordinal=len(self.rows), payload=payload)

    def item(self, kind, **fields):
        self.row("event_msg", type="item_completed", item={"type": kind, "id": self.new_id(), **fields})

    def human(self, text, kind):
        if kind == "interruption":
            self.row("event_msg", type="turn_aborted", reason="interrupted")
        if kind != "queued":
            self.row("event_msg", type="task_started")
        self.row("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        self.item("UserMessage", content=[{"type": "text", "text": text}])

    def skill(self, name):
        self.shell(f"cat .agents/skills/{name}/SKILL.md", failed=False)

    def shell(self, command, failed):
        output = "It broke." if failed else "ok"
        self.item(
            "CommandExecution",
            command=["bash", "-lc", command],
            exit_code=int(failed),
            aggregated_output=output,
        )

    def edit(self, path):
        self.item("FileChange", changes={path: {"type": "update"}}, status="completed")

    def reply(self, text):
        self.item("AgentMessage", content=[{"type": "Text", "text": text}])
        usage = {"input_tokens": 100, "cached_input_tokens": 20, "output_tokens": 10}
        self.row("token_usage_record", response_id=self.new_id(), usage=usage)


class Copilot(Writer):
    def open(self):
        self.row("session.start", sessionId=self.session, context={"cwd": self.cwd, "branch": "main"})

    def row(self, row_type, **data):
        self.add(type=row_type, id=self.new_id(), data=data)

    def call(self, name, arguments, **outcome):
        call = self.new_id()
        self.row("tool.execution_start", toolCallId=call, toolName=name, arguments=arguments)
        self.row("tool.execution_complete", toolCallId=call, success=True, **outcome)

    def human(self, text, kind):
        if kind == "feedback":
            call = self.new_id()
            self.row("tool.execution_start", toolCallId=call, toolName="create", arguments={})
            denial = {"kind": "denied-interactively-by-user", "feedback": text}
            self.row("permission.completed", toolCallId=call, result=denial)
            self.row("tool.execution_complete", toolCallId=call, success=False, error={"code": "denied"})
            return
        if kind == "interruption":
            self.row("abort", reason="user_abort")
        self.row("user.message", content=text, delivery="steering" if kind == "queued" else "idle")

    def skill(self, name):
        self.call("skill", {"skill": name})
        self.row("skill.invoked", name=name, trigger="agent-invoked")

    def shell(self, command, failed):
        result = {"content": "It broke." if failed else "ok"}
        self.call("bash", {"command": command}, shellExecution={"exitCode": int(failed)}, result=result)

    def edit(self, path):
        self.call("edit", {"path": path})

    def reply(self, text):
        self.row("assistant.message", content=text)
        self.row(
            "session.usage_record", usage={"inputTokens": 100, "cacheReadTokens": 20, "outputTokens": 10}
        )
