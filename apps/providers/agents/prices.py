from collections.abc import Collection

from apps.providers.agents.records import Tokens


def price_of(requests: Collection[Tokens]) -> float | None:
    """At the model maker's list price. Request by request, because a long one may cost more a token."""
    import genai_prices

    total = 0.0
    for each in requests:
        usage = genai_prices.Usage(
            input_tokens=each.input,
            output_tokens=each.output,
            cache_read_tokens=each.cache_read,
            cache_write_tokens=each.cache_write,
        )
        try:
            total += float(genai_prices.calc_price(usage, each.model).total_price)
        except (LookupError, ValueError):
            return None
    return total if any(each.input for each in requests) else None
