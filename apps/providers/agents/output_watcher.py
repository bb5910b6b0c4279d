from collections.abc import Callable
from pathlib import Path

from apps.providers.agents.prices import price_of
from apps.providers.agents.program import Program
from apps.providers.agents.records import Record, events


class OutputWatcher:
    """Reads an agent's output as it arrives, to end the call once both its answer and its cost are known."""

    def __init__(self, program: Program, home: Path, is_answered: Callable[[Record], bool]) -> None:
        self._program, self._home, self._is_answered = program, home, is_answered
        self._record, self._rest = Record(), b""
        self.has_answer = False

    def __call__(self, chunk: bytes) -> bool:
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for event in events(lines):
            self._program.read(event, self._record)
        self.has_answer = self._is_answered(self._record)
        return self.has_answer and bool(lines) and self._keeps_cost()

    def _keeps_cost(self) -> bool:
        """An unknown cost would switch off the run's dollar budget, which is worth a longer call."""
        self._program.read_transcripts(self._home, self._record)
        tokens = self._record.tokens.values()
        return price_of(tokens) is not None if self._program.gives_dollars else bool(tokens)
