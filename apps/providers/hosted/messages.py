"""Anthropic's Messages API."""

from typing import Any

import genai_prices
from anthropic import APIConnectionError, APIStatusError, AsyncAnthropic, DefaultAsyncHttpxClient, Timeout
from pydantic import BaseModel, NonNegativeInt, ValidationError

from apps.core.text import storable
from apps.providers.hosted import failures
from apps.providers.hosted.endpoint import CONNECT_SECONDS, Endpoint
from apps.providers.hosted.prices import ReportedCost, price
from apps.providers.model import ModelError, ModelSpec, Reply
from apps.providers.reasoning import without_reasoning

# The API requires a limit. This leaves room for thinking, and is below the size that needs streaming.
DEFAULT_MAX_TOKENS = 16_000
CACHEABLE_CHARACTERS = 4096  # about 1,024 tokens; shorter prompts are not cached
CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class Block(BaseModel):
    type: str
    text: str = ""


class Usage(ReportedCost):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None


class Message(BaseModel):
    content: list[Block]
    stop_reason: str | None = None
    model: str | None = None
    usage: Usage | None = None


class Messages:
    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        self.spec, self.endpoint = spec, endpoint

    def client(self) -> AsyncAnthropic:
        # Anthropic takes the key as a bearer token. Some gateways know only its older header.
        headers = {"X-Api-Key": self.endpoint.key} if self.spec.base_url and self.endpoint.key else {}
        client = AsyncAnthropic(
            base_url=self.endpoint.url,
            api_key="unused",  # without one, the SDK would look in the environment and the home folder
            max_retries=0,
            timeout=Timeout(None, connect=CONNECT_SECONDS),
            open_telemetry=False,
            http_client=DefaultAsyncHttpxClient(**self.endpoint.connection_settings(headers)),
        )
        headers["anthropic-version"] = str(client.default_headers["anthropic-version"])
        return client

    async def greet(self, client: AsyncAnthropic) -> None:
        with failures.sorted_out(APIConnectionError, APIStatusError, self.endpoint, self.spec):
            await client.get(self.endpoint.address("/v1/models", overlap="/v1"), cast_to=str)

    async def ask(self, client: AsyncAnthropic, instructions: str, prompt: str) -> Reply:
        if not prompt.strip():
            raise ModelError("Anthropic's models take no empty prompt. Check the template and the case.")
        body: dict[str, Any] = {
            "model": self.spec.model,
            "max_tokens": self.spec.max_tokens or DEFAULT_MAX_TOKENS,
            "messages": [{"role": "user", "content": prompt}],
        }
        if len(instructions) >= CACHEABLE_CHARACTERS:
            body["system"] = [{"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}}]
        elif instructions.strip():
            body["system"] = instructions
        if self.spec.temperature is not None:
            body["temperature"] = self.spec.temperature
        url = self.endpoint.address("/v1/messages", overlap="/v1")
        with failures.sorted_out(APIConnectionError, APIStatusError, self.endpoint, self.spec):
            # As text, because the SDK's own parsing accepts malformed replies.
            return self._read(await client.post(url, body=body, cast_to=str))

    def _read(self, body: str) -> Reply:
        try:
            message = Message.model_validate_json(body)
        except ValidationError:
            raise failures.unreadable(body, "a message", self.endpoint, self.spec) from None
        text = "".join(block.text for block in message.content if block.type == "text")
        return Reply(
            storable(without_reasoning(text)),
            self._price(message.usage or Usage(), message.model or self.spec.model),
            truncated=message.stop_reason in CUT_OFF,
            refused=message.stop_reason == "refusal",
        )

    def _price(self, usage: Usage, model: str) -> float | None:
        if usage.dollars is not None:
            return usage.dollars
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        written, read = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
        # Anthropic leaves cached tokens out of its input count. The price list expects them in it.
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens + written + read,
            output_tokens=usage.output_tokens,
            cache_write_tokens=written,
            cache_read_tokens=read,
        )
        return price(tokens, [model, self.spec.model], self.endpoint.url, "anthropic")
