"""One prompt, tried until it is answered or the provider has stayed away for too long."""

import asyncio
import random
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic

from apps.core.errors import OutageError
from apps.core.numbers import format_duration
from apps.providers.hosted.api import Api, Client
from apps.providers.hosted.cutting import CutFinder
from apps.providers.hosted.failures import BusyError, GarbledError
from apps.providers.hosted.gate import gate_of
from apps.providers.model import PAUSED, ModelError, Reply

FIRST_DELAY, LONGEST_DELAY = 0.5, 30.0
LEAST_TRIES = 3
# An address that has never answered is more often mistyped than down.
FIRST_CONTACT_SECONDS = 20.0
PROBE = "Reply with OK."


class WithdrawnError(Exception):
    """Another prompt has failed, so this one was not sent."""


@dataclass(frozen=True)
class Pause:
    cause: str
    next_try: float  # times are time.monotonic()
    deadline: float

    def __str__(self) -> str:
        now = time.monotonic()
        return (
            f"{PAUSED}{self.cause}. Next try in {format_duration(self.next_try - now)}; "
            f"giving up in {format_duration(self.deadline - now)}."
        )


class Asker(Generic[Client]):
    """Asks the prompts of one batch."""

    def __init__(self, api: Api[Client], instructions: str, cuts: CutFinder[Client]) -> None:
        self._api, self._instructions, self._cuts = api, instructions, cuts
        self._gate = gate_of(api.endpoint.url)
        self.withdrawn = asyncio.Event()
        self.pauses: dict[int, Pause] = {}

    async def ask(self, client: Client, position: int, prompt: str) -> Reply:
        # The place is kept while backing off, so that a struggling server sees no more requests than before.
        async with self._gate.place(self._api.spec.concurrency):
            try:
                return await self._persist(client, position, prompt)
            finally:
                self.pauses.pop(position, None)

    async def _persist(self, client: Client, position: int, prompt: str) -> Reply:
        started, patience = time.monotonic(), self._api.spec.outage_minutes * 60
        tries = garbled = 0
        while True:
            tries += 1
            await self._wait_at_gate(position, started + patience)
            try:
                return await self._try(client, self._instructions, prompt)
            except GarbledError:
                if (garbled := garbled + 1) == LEAST_TRIES:
                    raise
                await asyncio.sleep(_backoff(garbled) / 4)
            except BusyError as error:
                self._gate.has_answered |= error.status is not None
                allowed = patience if self._gate.has_answered else min(patience, FIRST_CONTACT_SECONDS)
                deadline = started + allowed
                left = deadline - time.monotonic()
                _refuse_long_wait(str(error), error.retry_after or 0, deadline)
                if left <= 0 and tries >= LEAST_TRIES:
                    raise await self._verdict(client, error, time.monotonic() - started) from None
                if error.retry_after and error.status == 429:
                    self._gate.close(error.retry_after, str(error))
                delay = max(error.retry_after or 0, min(_backoff(tries), max(left, FIRST_DELAY)))
                await self._pause(position, str(error), delay, deadline)

    async def _wait_at_gate(self, position: int, deadline: float) -> None:
        while True:
            seconds, cause = self._gate.closed_for()
            if not seconds:
                return
            _refuse_long_wait(cause, seconds, deadline)
            await self._pause(position, cause, seconds, deadline)

    async def _try(self, client: Client, instructions: str, prompt: str) -> Reply:
        if self.withdrawn.is_set():
            raise WithdrawnError
        started, timeout = time.monotonic(), self._api.spec.timeout
        try:
            async with asyncio.timeout(timeout):
                reply = await self._api.ask(client, instructions, prompt)
            reply = replace(reply, seconds=time.monotonic() - started)
            async with asyncio.timeout(timeout):
                reply = await self._cuts.checked(client, instructions, prompt, reply)
        except TimeoutError:
            url = self._api.endpoint.url
            raise ModelError(f"{url} did not answer within {timeout:g} s. Raise the timeout.") from None
        self._gate.has_answered = True
        return reply

    async def _verdict(self, client: Client, error: BusyError, waited: float) -> Exception:
        """A server that chokes on one prompt is not down. Waiting for it would block the run for good."""
        if error.status == 500 and await self._answers_others(client):
            return ModelError(
                f"{error} to this prompt for {format_duration(waited)}, though it answers others."
            )
        advice = "" if error.status else " Check base_url, and that the server is running."
        return OutageError(f"{error}. Gave up after {format_duration(waited)}.{advice}")

    async def _answers_others(self, client: Client) -> bool:
        try:
            await self._try(client, "", PROBE)
        except (BusyError, ModelError):
            return False
        return True

    async def _pause(self, position: int, cause: str, seconds: float, deadline: float) -> None:
        self.pauses[position] = Pause(cause, time.monotonic() + seconds, deadline)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.withdrawn.wait(), seconds)
            raise WithdrawnError


def _refuse_long_wait(cause: str, seconds: float, deadline: float) -> None:
    if seconds > max(deadline - time.monotonic(), LONGEST_DELAY):
        raise OutageError(f"{cause}, and asked for a wait of {format_duration(seconds)}.") from None


def _backoff(tries: int) -> float:
    """The jitter keeps parallel requests from returning together."""
    return min(FIRST_DELAY * 2.0 ** min(tries - 1, 16), LONGEST_DELAY) * random.uniform(0.75, 1)
