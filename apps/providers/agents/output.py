"""Reads an agent's output as it arrives, so that the sandbox's cap on stdout loses nothing of the record."""

import time
from collections.abc import Callable

from apps.providers.agents.program import Program
from apps.providers.agents.records import Record, event_of
from apps.sandbox import Outcome

LONGEST_LINE = 32_000_000


class OutputReader:
    """`is_done` is asked after each new line, and ends the call by returning True."""

    def __init__(self, program: Program, is_done: Callable[[Record], bool]) -> None:
        self._program, self._is_done = program, is_done
        self._line, self._started, self._was_fed = bytearray(), time.monotonic(), False
        self.record = Record()

    def feed(self, chunk: bytes) -> bool:
        self._was_fed = True
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._extend(end)
            self._end_line()
        self._extend(rest)
        return bool(ends) and self._is_done(self.record)

    def close(self, outcome: Outcome) -> Record:
        if not self._was_fed:  # a remote sandbox hands the output over only at the end
            self.feed(outcome.stdout.encode())
            self.record.has_gap |= outcome.overflowed
        if self._line:
            self._end_line()
        return self.record

    def _extend(self, part: bytes) -> None:
        if len(self._line) <= LONGEST_LINE:
            self._line += part

    def _end_line(self) -> None:
        self.record.seconds = time.monotonic() - self._started
        if len(self._line) > LONGEST_LINE:
            self.record.has_gap = True
        else:
            self._program.read(event_of(self._line.decode(errors="replace")), self.record)
        self._line.clear()
