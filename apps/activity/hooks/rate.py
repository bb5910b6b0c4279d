"""How many events one token may send. A forwarder keeps what is refused, and sends it later."""

import math
import threading

MOST_EVENTS, WINDOW_SECONDS = 60_000, 60  # three full spools


class RateLimit:
    """Counted in memory, so each web process has its own."""

    def __init__(self) -> None:
        self._used: dict[str, int] = {}
        self._ends = -math.inf
        self._counting = threading.Lock()

    def seconds_to_wait(self, sender: str, events: int, now: float) -> int:
        """0 when the events may come in, which uses them up."""
        with self._counting:
            if now >= self._ends:
                self._used, self._ends = {}, now + WINDOW_SECONDS
            if (used := self._used.get(sender, 0) + events) > MOST_EVENTS:
                return math.ceil(self._ends - now)
            self._used[sender] = used
            return 0
