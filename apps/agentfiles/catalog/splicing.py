"""Edits one entry at a time by splicing the text, so that comments, order and quoting stay as they are."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from apps.core.errors import InputError
from apps.core.yamlfile import parse_yaml

PLAIN = re.compile(r"(?!.*(?:: |:$| #))(?:[^\W\d_]|/).*")
QUOTE = '"'
NOT_TEXT = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


class Catalog:
    """Each edit gives a new catalog, once it has read back as exactly the change that was meant."""

    def __init__(self, text: str, path: str) -> None:
        self.text, self.path = text, path
        parsed = parse_yaml(text, path)
        self._data, self._newline = parsed.data, "\r\n" if "\r\n" in text else "\n"
        library = _pair(parsed.root, "library")
        self._skills = _pair(library[1], "skills") if library else None

    @property
    def lists_skills(self) -> bool:
        """Many other programs have a library.yaml too."""
        return self._skills is not None and isinstance(self._data["library"]["skills"], list | None)

    @property
    def entries(self) -> list[dict[str, Any]]:
        return [entry if isinstance(entry, dict) else {} for entry in self._listed]

    def described(self, index: int, description: str) -> "Catalog":
        wanted = [*self._listed]
        wanted[index] = {**wanted[index], "description": description}
        item = self._items[index]
        if (pair := _pair(item, "description")) is None:
            key, at = item.value[0][0], self._line_end(self._end(item.value[0][1]))
            line = f"{self._newline}{' ' * key.start_mark.column}description: {_scalar(description)}"
            return self._spliced(at, at, line, wanted)
        key, old = pair
        style = QUOTE if getattr(item, "flow_style", False) else getattr(old, "style", None)
        start = self.text.index(":", key.end_mark.index) + 1
        end = start if old.value == "" and not old.style else self._end(old)  # type: ignore[attr-defined]
        return self._spliced(start, end, f" {_scalar(description, style)}", wanted)

    def added(self, entry: Mapping[str, str]) -> "Catalog":
        """In its place where the names are in order, and else at the end."""
        assert self._skills
        key, node = self._skills
        names = [str(each.get("name", "")).casefold() for each in self.entries]
        index = len(names)
        if len(names) > 1 and names == sorted(names):
            index = sum(name < entry["name"].casefold() for name in names)
        wanted = [*self._listed[:index], dict(entry), *self._listed[index:]]
        if not names:
            start = self.text.index(":", key.end_mark.index) + 1
            end = node.end_mark.index if isinstance(node, SequenceNode) or node.value else start
            rest = self._line_end(end)  # a comment stays on the key's line
            block = self._block(entry, " " * (key.start_mark.column + 2) + "- ")
            return self._spliced(start, rest, self.text[end:rest] + self._newline + block, wanted)
        if getattr(node, "flow_style", False):
            at, flow = self._items[-1].end_mark.index, (f"{k}: {_scalar(v, QUOTE)}" for k, v in entry.items())
            return self._spliced(at, at, f", {{{', '.join(flow)}}}", [*self._listed, dict(entry)])
        first = self._items[0].start_mark
        block = self._block(
            entry, " " * node.start_mark.column + "-".ljust(first.column - node.start_mark.column)
        )
        gap = self._newline * (2 if self._is_spaced() else 1)
        if index == 0:
            return self._spliced(first.index - first.column, first.index - first.column, block + gap, wanted)
        at = self._line_end(self._end(self._items[index - 1]))
        return self._spliced(at, at, gap + block, wanted)

    def removed(self, index: int) -> "Catalog":
        assert self._skills
        item, wanted = self._items[index], [*self._listed[:index], *self._listed[index + 1 :]]
        end = self._line_end(self._end(item))
        if not wanted:
            return self._spliced(self.text.index(":", self._skills[0].end_mark.index) + 1, end, " []", wanted)
        start = len(self.text[: item.start_mark.index - item.start_mark.column].rstrip("\r\n"))
        return self._spliced(start, end, "", wanted)

    @property
    def _listed(self) -> list[Any]:
        return list(self._data["library"]["skills"] or ())

    @property
    def _items(self) -> list[Node]:
        return self._skills[1].value if self._skills and isinstance(self._skills[1], SequenceNode) else []

    def _block(self, entry: Mapping[str, str], lead: str) -> str:
        lines = (f"{key}: {_scalar(value)}" for key, value in entry.items())
        return lead + (self._newline + " " * len(lead)).join(lines)

    def _is_spaced(self) -> bool:
        first, *rest = self._items
        return bool(rest and re.search(r"\n\s*\n", self.text[self._end(first) : rest[0].start_mark.index]))

    def _end(self, node: Node) -> int:
        """Of its last value. The parser counts the comments that follow a block as part of it."""
        while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", False):
            node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
        return len(self.text[: node.end_mark.index].rstrip())

    def _line_end(self, position: int) -> int:
        return position + len(re.split(r"[\r\n]", self.text[position:], maxsplit=1)[0])

    def _spliced(self, start: int, end: int, text: str, wanted: list[Any]) -> "Catalog":
        meant = {**self._data, "library": {**self._data["library"], "skills": wanted}}
        try:
            edited = Catalog(self.text[:start] + text + self.text[end:], self.path)
        except InputError:
            edited = None
        if edited is None or edited._data != meant:
            raise InputError("its layout cannot be edited safely.", self.path)
        return edited


def _pair(node: Node | None, key: str) -> tuple[Node, Node] | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == key), None)


def _scalar(value: str, style: str | None = None) -> str:
    if style == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    if style != QUOTE and value.isprintable() and PLAIN.fullmatch(value) and value.lower() not in NOT_TEXT:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(sign if sign.isprintable() else f"\\U{ord(sign):08x}" for sign in quoted)
