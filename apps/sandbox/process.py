"""Feeds a process and reads it, within a time limit and a bounded amount of memory."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from typing import IO

from apps.core.text import storable
from apps.sandbox.call import Call, Check, Outcome

STDOUT_LIMIT = 16_000_000
STDERR_LIMIT = 2_000_000
PIPES_CLOSE_WITHIN = 1.0


class CappedOutput:
    """Keeps the start and the end: results and errors come last, after the noise."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._head, self._tail = bytearray(), bytearray()
        self.dropped = 0

    def add(self, chunk: bytes) -> None:
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = len(self._tail) - self._half
        if excess > 0:
            del self._tail[:excess]
            self.dropped += excess

    def text(self) -> str:
        gap = f"\n[{self.dropped:,} bytes left out]\n".encode() if self.dropped else b""
        return storable((self._head + gap + self._tail).decode(errors="replace"))


def supervise(
    process: "subprocess.Popen[bytes]", call: Call, check: Check, end: Callable[[], None]
) -> Outcome:
    """Waits for the process and collects its output. It always calls `end`, which kills the process tree."""
    stdout, stderr = CappedOutput(STDOUT_LIMIT), CappedOutput(STDERR_LIMIT)
    with process:
        try:
            in_time = _exchange(process, call, check, stdout, stderr)
        finally:
            end()
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    secrets = [*call.variables.values(), *call.secrets]
    return Outcome(status, stdout.text(), stderr.text(), not in_time, bool(stdout.dropped), secrets)


def _exchange(
    process: "subprocess.Popen[bytes]", call: Call, check: Check, stdout: CappedOutput, stderr: CappedOutput
) -> bool:
    assert process.stdin and process.stdout and process.stderr  # noqa: PT018
    deadline = time.monotonic() + call.timeout
    unsent = memoryview(call.stdin)
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdin, selectors.EVENT_WRITE)
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)
        while pipes.get_map():
            check()
            if process.poll() is not None:
                deadline = min(deadline, time.monotonic() + PIPES_CLOSE_WITHIN)
            if time.monotonic() > deadline:
                return process.returncode is not None
            for pipe, _ in pipes.select(0.1):
                if pipe.data is None:
                    unsent = _send(process.stdin, unsent)
                    if not unsent:
                        pipes.unregister(pipe.fileobj)
                        process.stdin.close()
                elif chunk := os.read(pipe.fd, 1 << 16):
                    pipe.data.add(chunk)
                    if pipe.data is stdout and call.until and call.until(chunk):
                        return True
                else:
                    pipes.unregister(pipe.fileobj)
    # Both sandboxes hold the pipes themselves, so closed pipes mean that the tree is ending.
    process.wait()
    return True


def _send(stdin: IO[bytes], unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(stdin.fileno(), unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:  # a command need not read its input
        return unsent[:0]
