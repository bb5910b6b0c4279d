"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable

from apps.core.text import shorten

NO_VALUE = frozenset({"", "--", "-", "–", "—", "n/a", "N/A"})
LARGEST = 1e300  # sums of larger ones overflow
PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
COMMA_GROUPS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?")
COMMA_DECIMAL = re.compile(r"[+-]?(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+),[0-9]+(?:[eE][+-]?[0-9]+)?")
SPACE_IN_GROUPS = re.compile(r"(?<=[0-9])[\s'’](?=[0-9]{3}(?![0-9]))")
DECORATION = re.compile(r"^'|\s*\$\s*")


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether some cell, such as 0,72, can be read in no other way."""
    bare = (_bare(cell) for cell in cells if "," in cell)
    return any(COMMA_DECIMAL.fullmatch(cell) and not COMMA_GROUPS.fullmatch(cell) for cell in bare)


def parse_figure(cell: str, column: str, *, decimal_commas: bool) -> float | None:
    """Raises ValueError with the cause."""
    if cell in NO_VALUE:
        return None
    text = cell if PLAIN.fullmatch(cell) else _respelled(cell, column, decimal_commas=decimal_commas)
    if text is None:
        return None
    if abs(value := float(text)) > LARGEST:
        raise ValueError(f"{column} is {shorten(cell, 40)!r}, which is too large.")
    return value


def _bare(cell: str) -> str:
    text = SPACE_IN_GROUPS.sub("", DECORATION.sub("", cell)).replace("−", "-")
    return f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text


def _respelled(cell: str, column: str, *, decimal_commas: bool) -> str | None:
    text = _bare(cell)
    if text in NO_VALUE:
        return None
    text, exponent = (text[:-1].rstrip(), "e-2") if text.endswith("%") else (text, "")
    grouped, decimal = COMMA_GROUPS.fullmatch(text), COMMA_DECIMAL.fullmatch(text)
    if grouped and decimal and not decimal_commas:
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise ValueError(f"{column} is {cell!r}, which could mean {readings}. Write one of those.")
    if decimal:
        text = text.replace(".", "").replace(",", ".")
    elif grouped:
        text = text.replace(",", "")
    if not PLAIN.fullmatch(text + exponent):
        raise ValueError(f"{column} is {shorten(cell, 40)!r}, not a number. Write -- where there is none.")
    return text + exponent
