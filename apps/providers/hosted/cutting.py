"""Notices a server that cuts a long prompt to fit its context and says nothing, as Ollama does.

Its only sign is the count of the prompt's tokens. No estimate of that count holds for every language and
tokenizer, and some servers leave cached tokens out of it. So an estimate only raises the doubt, and the
server settles it: if it cuts, a prompt that is a little longer counts the same.
"""

import math
import re
import secrets
from dataclasses import replace
from typing import Generic

from apps.core.numbers import total_cost
from apps.providers.hosted.api import Api, Client
from apps.providers.hosted.failures import BusyError
from apps.providers.model import ModelError, Reply

CONTEXT_STEPS = (512, 1000)  # people set a context to a multiple of one of these
SMALL_COUNT = 1000  # up to here, a low count is more often a cache's or a placeholder than a context's size
NEAR = 4  # Ollama keeps a context's worth of tokens, or half of that and a few more
FEWEST_BYTES_A_TOKEN = 2
PADDING_WORDS = 12
REPLY_TOKENS = 16


def may_be_cut(text: str, counted: int) -> bool:
    steps = CONTEXT_STEPS if counted > SMALL_COUNT + NEAR else CONTEXT_STEPS[:1]
    is_round = any(counted > step / 2 and min(counted % step, -counted % step) <= NEAR for step in steps)
    if is_round and len(text.encode()) > counted * FEWEST_BYTES_A_TOKEN:
        return True
    return SMALL_COUNT < counted < _words(text)


def _words(text: str) -> int:
    """No text has fewer tokens than this."""
    return len(re.findall(r"\w+", text))


class CutFinder(Generic[Client]):
    def __init__(self, api: Api[Client]) -> None:
        self._api = api
        # The makers and the clouds refuse a prompt that is too long.
        self._longest_whole = 0 if api.spec.base_url and not api.spec.cloud else math.inf  # in bytes

    async def checked(self, client: Client, instructions: str, prompt: str, reply: Reply) -> Reply:
        """The reply, with the cost of any further request. Raises ModelError if its prompt was cut."""
        text, counted = f"{instructions}\n{prompt}", reply.prompt_tokens or 0
        size = len(text.encode())
        if size <= self._longest_whole or not may_be_cut(text, counted):
            return reply
        # It is new and comes first, so that no cache holds any of this prompt.
        padding = " ".join(secrets.token_hex(2) for _ in range(PADDING_WORDS))
        longer = await self._ask(client, f"{padding}\n{instructions}", prompt)
        if longer is None or not longer.prompt_tokens:
            return reply
        costs = [reply.cost_usd, longer.cost_usd]
        if abs(longer.prompt_tokens - counted) > NEAR and longer.prompt_tokens >= _words(text):
            self._longest_whole = max(self._longest_whole, size)
            return replace(reply, cost_usd=total_cost(costs))
        short = await self._ask(client, "", padding)
        if short and short.prompt_tokens == longer.prompt_tokens:  # it does not count at all
            self._longest_whole = math.inf
            return replace(reply, cost_usd=total_cost([*costs, short.cost_usd]))
        raise ModelError(
            f"{self._api.endpoint.url} cut the prompt: it read only {longer.prompt_tokens:,} tokens of "
            f"{len(text):,} characters. Give the model a larger context, as with OLLAMA_CONTEXT_LENGTH."
        )

    async def _ask(self, client: Client, instructions: str, prompt: str) -> Reply | None:
        """None if it fails. A server that refuses a longer prompt did not cut this one."""
        try:
            return await self._api.ask(client, instructions, prompt, max_tokens=REPLY_TOKENS)
        except (BusyError, ModelError):
            return None
