"""What an agent's session cost."""

import re

from apps.core.numbers import total_cost
from apps.providers.agents.records import Record
from apps.providers.agents.spec import AgentSpec
from apps.providers.prices import Pricing

# Names that the program resolves by itself, so that only a session shows which model is meant.
ALIAS = re.compile(r"(default|best|auto|sonnet|opus|opusplan|haiku|fable)(\[\w+\])?")


def pricing_of(spec: AgentSpec) -> Pricing:
    service = spec.service
    return Pricing(spec.price, service.url, service.cloud) if service else Pricing(spec.price)


def lacks_price(spec: AgentSpec) -> bool:
    """Whether it is plain, before any session, that its cost would be unknown."""
    pricing = pricing_of(spec)
    if spec.command or not spec.model or ALIAS.fullmatch(spec.model):
        return False
    # Claude Code has a price list of its own, which may be newer than ours.
    may_know = spec.name == "claude" and _is_claude(spec.model) and not pricing.cloud
    return not may_know and not pricing.knows(spec.model)


def cost_of(spec: AgentSpec, record: Record) -> float | None:
    pricing, counts = pricing_of(spec), record.tokens.values()
    if record.dollars is not None and (spec.command or _are_dollars_right(pricing, record)):
        return record.dollars
    if not any(tokens.input for tokens in counts):
        return 0.0 if pricing.is_free else None
    # Where the dollars come, the tokens have been summed for each model. Otherwise each request has its own.
    price = pricing.cost if record.dollars is None else pricing.cost_of_many
    return total_cost(map(price, counts))


def _are_dollars_right(pricing: Pricing, record: Record) -> bool:
    """Claude Code counts at Anthropic's own prices, and makes up one for a model that it does not know."""
    if pricing.given and record.tokens:
        return False
    if pricing.cloud or record.are_dollars_guessed:
        return False
    # Older versions do not say when they guess.
    return all(_is_claude(tokens.model) for tokens in record.tokens.values())


def _is_claude(model: str) -> bool:
    return "claude" in model.lower()
