"""Reads an agent's output as it arrives, so that the sandbox's cap on stdout loses nothing of the record."""

import time
from collections.abc import Callable

from apps.providers.agents.program import Program
from apps.providers.agents.records import Record, event_of

MOST_BYTES = 200_000_000


class OutputReader:
    """`is_done` is asked after each new line, and ends the call by returning True."""

    def __init__(self, program: Program, is_done: Callable[[Record], bool]) -> None:
        self._program, self._is_done = program, is_done
        self._record, self._line, self._size = Record(), bytearray(), 0
        self._started = time.monotonic()

    def feed(self, chunk: bytes) -> bool:
        self._size += len(chunk)
        if self._size > MOST_BYTES:
            self._record.cut_off(f"printed more than {MOST_BYTES:,} bytes")
            return True
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line += end
            self._end_line()
        self._line += rest
        return self._record.has_gap or (bool(ends) and self._is_done(self._record))

    def close(self) -> Record:
        if self._line:
            self._end_line()
        return self._record

    def _end_line(self) -> None:
        self._record.seconds = time.monotonic() - self._started
        self._program.read(event_of(self._line.decode(errors="replace")), self._record)
        self._line.clear()
