"""One queue for each endpoint, shared by every thread of the process."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

POLL_SECONDS = 0.01  # each thread has its own event loop, so no asyncio primitive can wake another


class Gate:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tickets: list[object] = []  # oldest first, so those at the front hold the places
        self._closed = (0.0, "")
        self.has_answered = False

    @asynccontextmanager
    async def place(self, limit: int) -> AsyncIterator[None]:
        ticket = object()
        with self._lock:
            self._tickets.append(ticket)
        try:
            while not self._is_near_front(ticket, limit):
                await asyncio.sleep(POLL_SECONDS)
            yield
        finally:
            with self._lock:
                self._tickets.remove(ticket)

    def close(self, seconds: float, cause: str) -> None:
        """A rate limit is the account's, so it holds back every request."""
        with self._lock:
            self._closed = max(self._closed, (time.monotonic() + seconds, cause))

    def closed_for(self) -> tuple[float, str]:
        until, cause = self._closed
        return max(0.0, until - time.monotonic()), cause

    def _is_near_front(self, ticket: object, limit: int) -> bool:
        with self._lock:
            return ticket in self._tickets[:limit]


_gates: dict[str, Gate] = {}


def gate_of(url: str) -> Gate:
    return _gates.setdefault(url.rstrip("/").removesuffix("/v1"), Gate())
