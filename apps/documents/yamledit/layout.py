"""Where each top-level key and its value lie in the text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

from ruamel.yaml import YAML

from apps.agentfiles.frontmatter import with_spaces_for_tabs

OPENERS = ("BlockMappingStart", "BlockSequenceStart", "FlowMappingStart", "FlowSequenceStart")
CLOSERS = ("BlockEnd", "FlowMappingEnd", "FlowSequenceEnd")

Splice = tuple[int, int, str]  # start, end, and the text that takes their place


class UnsafeEditError(Exception):
    """Its text completes the sentence "the key cannot be changed safely, because ..."."""


@dataclass(frozen=True)
class Token:
    kind: str
    start: int
    end: int
    depth: int  # 1 inside the top-level mapping
    value: str = ""


@dataclass(frozen=True)
class Entry:
    opens_at: int  # just after the colon, and after the value's anchor or tag
    tokens: Sequence[Token]


def scan(text: str) -> list[Token]:
    tokens, depth = [], 0
    scanned: Iterable[Any] = YAML(typ="safe", pure=True).scan(with_spaces_for_tabs(text))
    for found in scanned:
        kind = type(found).__name__.removesuffix("Token")
        depth -= kind in CLOSERS
        value = found.value if kind == "Scalar" else ""
        tokens.append(Token(kind, found.start_mark.index, found.end_mark.index, depth, value))
        depth += kind in OPENERS
    return [token for token in tokens if not token.kind.startswith("Stream")]


def find_entry(tokens: Sequence[Token], key: str) -> Entry | None:
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.depth == 0 or (token.depth == 1 and token.kind in ("Key", "FlowEntry")):
            groups.append([])
        else:
            groups[-1].append(token)
    for group in groups:
        match _without_properties(group):
            case [Token(kind="Scalar", value=name), Token(kind="Value"), *rest] if name == key:
                value = _without_properties(rest)
                return Entry(group[-len(value) - 1].end, value)
    return None


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position:start], replacement]
        position = end
    return "".join(pieces) + text[position:]


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def next_line(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _without_properties(tokens: Sequence[Token]) -> list[Token]:
    return list(dropwhile(lambda token: token.kind in ("Anchor", "Tag"), tokens))
