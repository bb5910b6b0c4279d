"""A scripted model on loopback that speaks to all three agent programs.

A script takes the `Conversation` so far and returns text to end with, an action, or an HTTP status.
"""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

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
class Conversation:
    text: str  # the whole request, as JSON
    turn: int  # how many tool results it holds
    key: str


def _claude(request, reply, number):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"]}
    if isinstance(reply, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    else:
        name, given = ("Bash", vars(reply)) if isinstance(reply, Shell) else ("Skill", {"skill": reply.name})
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    stop = {"stop_reason": "end_turn" if isinstance(reply, str) else "tool_use"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _codex(request, reply, number):
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    else:
        command = reply.command if isinstance(reply, Shell) else f"cat .agents/skills/{reply.name}/SKILL.md"
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        item = {"type": "function_call", "call_id": f"call_{number}", **call}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": {"id": f"item_{number}", **item}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _copilot(request, reply, number):
    if isinstance(reply, str):
        delta, reason = {"content": reply}, "stop"
    else:
        shell = isinstance(reply, Shell)
        given = {"command": reply.command, "description": "Run"} if shell else {"skill": reply.name}
        function = {"name": "bash" if shell else "skill", "arguments": json.dumps(given)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": request["model"]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


WIRES = {
    "/v1/messages": (_claude, '"type": "tool_result"'),
    "/v1/responses": (_codex, '"type": "function_call_output"'),
    "/v1/chat/completions": (_copilot, '"role": "tool"'),
}


@contextmanager
def agent_server(script):
    """The server has `requests`, its conversations, and `settings(agent)` for overgraft.yaml."""

    class Handler(QuietHandler):
        def do_POST(self):  # noqa: N802
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if (path := self.path.partition("?")[0]) not in WIRES:
                return self.respond(404, {})
            request, (wire, result_mark) = json.loads(body), WIRES[path]
            text = json.dumps(request)
            key = self.headers["x-api-key"] or (self.headers["Authorization"] or "").removeprefix("Bearer ")
            server.requests.append(conversation := Conversation(text, text.count(result_mark), key))
            reply = script(conversation)
            if isinstance(reply, int):
                error = {"type": "error", "error": {"type": "api_error", "message": f"scripted, for {key}"}}
                return self.respond(reply, error, {"Content-Type": "application/json", "Retry-After": "0"})
            stream = ""
            for event in wire(request, reply, next(numbers)):
                stream += f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n"
            stream += "data: [DONE]\n\n" * (wire is _copilot)
            return self.respond(200, stream, {"Content-Type": "text/event-stream"})

    def settings(agent):
        url = server.address + "/v1" * (agent != "claude")
        return {"agent": agent, "model": MODELS[agent], "base_url": url, "api_key_env": "AGENT_KEY"}

    with serving(Handler) as server:
        server.settings = settings
        yield server
