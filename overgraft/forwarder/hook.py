"""Spools one event and returns. A detached child does the talking to the server."""

import json
import os
import select
import time
from contextlib import suppress
from pathlib import Path

from apps.activity.hooks.events import Payload, summarise
from apps.activity.hooks.spool import Spool

INPUT_LIMIT, INPUT_SECONDS, CHUNK = 64_000_000, 2, 1 << 20


def run(arguments: list[str]) -> None:
    """Whatever goes wrong, the agent must not notice: some deny a tool when a hook fails."""
    with suppress(Exception, KeyboardInterrupt):
        _forward(dict(zip(arguments[::2], arguments[1::2], strict=False)))


def _forward(options: dict[str, str]) -> None:
    payload = _read_payload()
    # Claude Code's cwd follows its shell, which may have left the repository.
    places = [payload.get("cwd") or Path.cwd(), os.environ.get("CLAUDE_PROJECT_DIR")]
    spool = next((spool for spool in map(Spool.of, filter(None, places)) if spool.connection()), None)
    event = summarise(payload, options.get("--agent", ""), options.get("--event", ""))
    if not spool or not event or not (connection := spool.connection()):
        return
    transcript = event.pop("transcript") if connection.server else ""
    spool.add(event)
    if os.fork():
        return
    try:
        _leave_the_agent()
        from overgraft.forwarder import delivery

        if transcript and connection.send_excerpts:
            delivery.spool_excerpts(spool, transcript)
        delivery.deliver(spool, connection)
    finally:
        os._exit(0)


def _read_payload() -> Payload:
    """Returns as soon as the JSON is whole, so a caller that leaves stdin open is not kept waiting."""
    content, deadline = bytearray(), time.monotonic() + INPUT_SECONDS
    while len(content) < INPUT_LIMIT and select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (chunk := os.read(0, CHUNK)):
            break
        content += chunk
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return dict(json.loads(content))
    return dict(json.loads(content.decode(json.detect_encoding(content), "replace")))


def _leave_the_agent() -> None:
    """The agent waits until its pipes close, and may end its whole process group as it exits."""
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)
    os.closerange(3, 256)
