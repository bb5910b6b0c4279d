"""A scripted model on loopback that speaks to all three agent programs.

A script takes the `Conversation` so far and returns text to end with, an action, or an HTTP status.
"""

import base64
import json
import struct
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from zstandard import ZstdDecompressor

from tests.model_server import QuietHandler, serving

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
MODELS = {"claude": "claude-sonnet-4-5", "codex": "gpt-5.5", "copilot": "gpt-4.1"}
numbers = count(1)


@dataclass
class Shell:
    command: str


@dataclass
class UseSkill:
    name: str


@dataclass
class Write:
    """With the program's own tool for files, not its shell."""

    path: str  # absolute
    text: str


@dataclass
class Think:
    """Reasoning that comes before a reply."""

    text: str
    reply: object


@dataclass
class Conversation:
    text: str  # the whole request, as JSON
    turn: int  # how many tool results it holds
    key: str
    path: str
    headers: dict[str, str]  # with lower-case names
    body: bytes


def _claude(request, reply, number):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    model = request.get("model", MODELS["claude"])  # a cloud has it in the path
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    blocks = []
    if isinstance(reply, Think):
        thinking = {"type": "thinking", "thinking": "", "signature": "signed"}
        blocks.append((thinking, {"type": "thinking_delta", "thinking": reply.text}))
        reply = reply.reply
    if isinstance(reply, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    else:
        match reply:
            case Shell(command):
                name, given = "Bash", {"command": command}
            case Write(path, text):
                name, given = "Write", {"file_path": path, "content": text}
            case UseSkill(skill):
                name, given = "Skill", {"skill": skill}
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    stop = {"stop_reason": "end_turn" if isinstance(reply, str) else "tool_use"}
    events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    for index, (start, change) in enumerate([*blocks, (block, delta)]):
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": change},
            {"type": "content_block_stop", "index": index},
        ]
    return [
        *events,
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _codex(request, reply, number):
    items = []
    if isinstance(reply, Think):
        items.append({"type": "reasoning", "summary": [{"type": "summary_text", "text": reply.text}]})
        reply = reply.reply
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply, Write):
        patch = f"*** Begin Patch\n*** Add File: {reply.path}\n+{reply.text}\n*** End Patch"
        item = {
            "type": "custom_tool_call",
            "call_id": f"call_{number}",
            "name": "apply_patch",
            "input": patch,
        }
    else:
        command = reply.command if isinstance(reply, Shell) else f"cat .agents/skills/{reply.name}/SKILL.md"
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        item = {"type": "function_call", "call_id": f"call_{number}", **call}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        *(
            {"type": "response.output_item.done", "item": {"id": f"item_{number}_{index}", **each}}
            for index, each in enumerate([*items, item])
        ),
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _copilot(request, reply, number):
    thought = {}
    if isinstance(reply, Think):
        thought, reply = {"reasoning_content": reply.text}, reply.reply
    if isinstance(reply, str):
        delta, reason = {"content": reply}, "stop"
    else:
        match reply:
            case Shell(command):
                name, given = "bash", {"command": command, "description": "Run"}
            case Write(path, text):
                name, given = "create", {"path": path, "file_text": text}
            case UseSkill(skill):
                name, given = "skill", {"skill": skill}
        function = {"name": name, "arguments": json.dumps(given)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": request["model"]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **thought, **delta}}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


def _aws_frame(event):
    """One message of the binary event stream in which Bedrock answers."""
    names = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


BEDROCK = "/invoke-with-response-stream"
WIRES = {  # by how the path ends
    ("/v1/messages", ":streamRawPredict", BEDROCK): (_claude, '"type": "tool_result"'),
    ("/responses",): (_codex, '_call_output"'),
    ("/chat/completions",): (_copilot, '"role": "tool"'),
}


@contextmanager
def agent_server(script, pages=None):
    """The server has `requests`, its conversations, and `settings(agent)` for overgraft.yaml.

    `pages` are its JSON answers to GET, by how the path ends.
    """

    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            path = self.path.partition("?")[0]
            found = [page for ending, page in (pages or {}).items() if path.endswith(ending)]
            if found:
                return self.respond(200, found[0], {"Content-Type": "application/json"})
            return self.respond(426 if self.headers["Upgrade"] else 404, {})

        def do_POST(self):  # noqa: N802
            body = self.rfile.read(int(self.headers["Content-Length"]))
            path = self.path.partition("?")[0]
            wires = [wire for endings, wire in WIRES.items() if path.endswith(endings)]
            headers = {name.lower(): value for name, value in self.headers.items()}
            if not wires:
                return self.respond(404, {})
            is_packed = self.headers["Content-Encoding"] == "zstd"  # as Codex sends it to ChatGPT
            request = json.loads(ZstdDecompressor().stream_reader(body).read() if is_packed else body)
            text, (wire, result_mark) = json.dumps(request), wires[0]
            key = self.headers["x-api-key"] or (self.headers["Authorization"] or "").removeprefix("Bearer ")
            conversation = Conversation(text, text.count(result_mark), key, self.path, headers, body)
            server.requests.append(conversation)
            reply = script(conversation)
            if isinstance(reply, int):
                error = {"type": "error", "error": {"type": "api_error", "message": f"scripted, for {key}"}}
                return self.respond(reply, error, {"Content-Type": "application/json", "Retry-After": "0"})
            stream, events = "", wire(request, reply, next(numbers))
            if path.endswith(BEDROCK):
                frames = b"".join(map(_aws_frame, events))
                return self.respond(200, frames, {"Content-Type": "application/vnd.amazon.eventstream"})
            for event in events:
                stream += f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n"
            stream += "data: [DONE]\n\n" * (wire is _copilot)
            return self.respond(200, stream, {"Content-Type": "text/event-stream"})

    def settings(agent):
        url = server.address + "/v1" * (agent != "claude")
        return {"agent": agent, "model": MODELS[agent], "base_url": url, "api_key_env": "AGENT_KEY"}

    with serving(Handler) as server:
        server.settings = settings
        yield server
