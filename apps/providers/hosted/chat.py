"""Chat completions. Requests are asynchronous because only then can Stop close their connections."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from openai import APIError, AsyncOpenAI, BadRequestError

from apps.core.text import storable
from apps.providers.hosted.endpoint import read_endpoint
from apps.providers.hosted.failures import explain
from apps.providers.hosted.replies import read_reply
from apps.providers.model import ModelSpec, Reply, Watcher
from apps.providers.waiting import POLL_SECONDS, results_of

CONCURRENT_REQUESTS = 4
# OpenAI's reasoning models refuse the old name, and some compatible servers ignore the new one.
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"


class ChatModel:
    def __init__(self, spec: ModelSpec, url: str, key_variable: str) -> None:
        self.spec = spec
        self.endpoint = read_endpoint(url, key_variable, needs_key=not spec.base_url)
        self.limit_name = OLD_LIMIT if spec.base_url else NEW_LIMIT

    def answer(self, instructions: str, prompts: Sequence[str], watcher: Watcher) -> list[Reply]:
        watcher.check()
        abandoned = threading.Event()
        # The loop has its own thread: a watcher may use Django, which refuses to run inside one.
        with ThreadPoolExecutor(1) as pool:
            try:
                future = pool.submit(asyncio.run, self._ask_all(instructions, prompts, abandoned))
                return results_of([future], watcher)[0]
            finally:
                abandoned.set()

    async def _ask_all(
        self, instructions: str, prompts: Sequence[str], abandoned: threading.Event
    ) -> list[Reply]:
        replies: dict[int, Reply] = {}
        queue = enumerate(prompts)

        async def work(client: AsyncOpenAI) -> None:
            for position, prompt in queue:
                replies[position] = await self._ask(client, instructions, prompt)

        async with self.endpoint.client(self.spec.timeout) as client:
            workers = [asyncio.create_task(work(client)) for _ in range(CONCURRENT_REQUESTS)]
            together = asyncio.gather(*workers)
            while not (together.done() or abandoned.is_set()):
                await asyncio.wait([together], timeout=POLL_SECONDS)
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
            await together
        return [replies[position] for position in range(len(prompts))]

    async def _ask(self, client: AsyncOpenAI, instructions: str, prompt: str) -> Reply:
        messages = [{"role": "system", "content": storable(instructions)}] if instructions.strip() else []
        messages.append({"role": "user", "content": storable(prompt)})
        try:
            async with asyncio.timeout(self.spec.timeout):  # retries included
                body = await self._post(client, messages)
        except (APIError, TimeoutError) as error:
            raise explain(error, self.endpoint, self.spec) from None
        return read_reply(body, self.endpoint, self.spec.model)

    async def _post(self, client: AsyncOpenAI, messages: list[dict[str, str]]) -> str:
        wanted = {"temperature": self.spec.temperature, self.limit_name: self.spec.max_tokens}
        settings = {name: value for name, value in wanted.items() if value is not None}
        body = {"model": self.spec.model, "messages": messages, **settings}
        try:
            # As text, because the SDK's own parsing accepts malformed replies.
            text: str = await client.post("/chat/completions", body=body, cast_to=str)
        except BadRequestError as error:
            if OLD_LIMIT not in settings or NEW_LIMIT not in str(error):
                raise
            self.limit_name = NEW_LIMIT
            return await self._post(client, messages)
        return text
