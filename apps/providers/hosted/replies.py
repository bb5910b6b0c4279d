"""Reads and prices a chat completion."""

from contextlib import suppress

import genai_prices
from pydantic import BaseModel, NonNegativeInt, ValidationError

from apps.core.text import storable
from apps.providers.hosted.endpoint import Endpoint
from apps.providers.hosted.failures import quote
from apps.providers.model import ModelError, Reply


class Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class PromptDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None


class Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    prompt_tokens_details: PromptDetails | None = None


class Completion(BaseModel):
    choices: list[Choice]
    model: str | None = None
    usage: Usage | None = None


def read_reply(body: str, endpoint: Endpoint, model: str) -> Reply:
    try:
        completion = Completion.model_validate_json(body)
    except ValidationError:
        raise ModelError(
            f"{endpoint.url} did not answer with a chat completion ({quote(body, endpoint) or 'no text'}). "
            "Check base_url, which usually ends in /v1."
        ) from None
    if not completion.choices:
        raise ModelError(f"{endpoint.url} answered with no choices. Check the server's log and its filters.")
    choice = completion.choices[0]
    text = storable(choice.message.content or choice.message.refusal or "")
    cost = _price(completion.usage or Usage(), [completion.model or model, model], endpoint.url)
    return Reply(text, cost, truncated=choice.finish_reason == "length")


def _price(usage: Usage, names: list[str], url: str) -> float | None:
    if usage.prompt_tokens is None or usage.completion_tokens is None:
        return None
    tokens = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
        cache_read_tokens=(usage.prompt_tokens_details or PromptDetails()).cached_tokens,
    )
    for name in names:
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(tokens, name, provider_api_url=url).total_price)
        # An unknown address that serves one of OpenAI's models is a gateway to it.
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(tokens, name, provider_id="openai").total_price)
    return None
