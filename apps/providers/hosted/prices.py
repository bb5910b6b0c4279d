"""Prices from the list bundled with genai-prices."""

from collections.abc import Iterable
from contextlib import suppress

import genai_prices


def price(tokens: genai_prices.Usage, names: Iterable[str], url: str, maker: str) -> float | None:
    for name in names:
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(tokens, name, provider_api_url=url).total_price)
        # An unknown address that serves one of the maker's models is a gateway to it.
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(tokens, name, provider_id=maker).total_price)
    return None
