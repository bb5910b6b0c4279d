"""The part that an agent waits for: it takes the event, hands it to a detached child and returns."""

import json
import os
import select
import time
from contextlib import suppress

INPUT_LIMIT, INPUT_SECONDS, CHUNK = 64_000_000, 2, 1 << 20


def run(arguments: list[str]) -> None:
    """Whatever goes wrong, the agent must not notice: some deny a tool when a hook fails."""
    with suppress(Exception, KeyboardInterrupt):
        arrived, payload = time.time(), _read_payload()
        if not _detach():
            return
        try:
            # Importing this takes longer than all that comes before it.
            from overgraft.forwarder.forwarding import forward

            options = dict(zip(arguments[::2], arguments[1::2], strict=False))
            forward(payload, options.get("--agent", ""), options.get("--event", ""), arrived)
        finally:
            os._exit(0)


def _read_payload() -> dict[str, object]:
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


def _detach() -> bool:
    """True in the child. An agent waits until its pipes close, and may then end the hook's process group."""
    detached, childs_end = os.pipe()
    if os.fork():
        os.close(childs_end)
        os.read(detached, 1)  # returns when the child has closed its end
        return False
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)
    os.close(childs_end)
    os.closerange(3, 256)
    return True
