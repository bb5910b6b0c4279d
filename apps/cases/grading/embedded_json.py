import json
import re
from collections.abc import Iterator
from typing import Any

OPENING = re.compile(r'\{\s*["}]|\[\s*[-"\d\[\]{tfn]')
MOST_FALSE_STARTS = 1000  # each may read to the end of the text


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


STRICT = json.JSONDecoder(parse_constant=_refuse)


def json_within(text: str) -> Iterator[Any]:
    """The outermost objects and lists, whatever prose or fences surround them."""
    position = false_starts = 0
    while false_starts < MOST_FALSE_STARTS and (found := OPENING.search(text, position)):
        try:
            value, position = STRICT.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            position, false_starts = found.start() + 1, false_starts + 1
        else:
            yield value
