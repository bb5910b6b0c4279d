"""Splices YAML, so that comments, quoting and order stay as they were typed."""

import io
import json
import re
import sys
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from apps.cases.formats import Record
from apps.core.yamlfile import parse_yaml

UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class YamlText:
    def append(self, text: str, key: str, fields: Mapping[str, Any]) -> str:
        listed = _list(text, key)
        if listed is None:
            return text + "\n" * bool(text and not text.endswith("\n")) + as_yaml([dict(fields)]) + "\n"
        if listed.flow_style:
            at = _end(text, listed.value[-1]) if listed.value else listed.end_mark.index - 1
            return text[:at] + ", " * bool(listed.value) + _flow(fields) + text[at:]
        dash = text.rindex("-", 0, listed.value[-1].start_mark.index)
        return _inserted(text, _end(text, listed), _column(text, dash), [dict(fields)])

    def set(self, text: str, record: Record, name: str, value: Any) -> str:
        """None removes the field."""
        case = _list(text, record.key).value[record.index]
        pairs, column = case.value, case.value[0][0].start_mark.column
        index = next((index for index, pair in enumerate(pairs) if pair[0].value == name), None)
        written = _flow({name: value})[1:-1] if case.flow_style else _indented({name: value}, column)
        if index is None:
            end = _end(text, pairs[-1][1])
            return (
                f"{text[:end]}, {written}{text[end:]}"
                if case.flow_style
                else _inserted(text, end, column, {name: value})
            )
        start, end = pairs[index][0].start_mark.index, _end(text, pairs[index][1])
        if value is not None:
            return _with_comments_kept(text, start, end, written)
        if index + 1 < len(pairs) and (case.flow_style or not index):
            return text[:start] + text[pairs[index + 1][0].start_mark.index :]
        if case.flow_style:
            return text[: _end(text, pairs[index - 1][1])] + text[end:]
        return _without_lines(text, start, end)

    def remove(self, text: str, record: Record) -> str:
        listed = _list(text, record.key)
        case, later = listed.value[record.index], listed.value[record.index + 1 :]
        start, end = case.start_mark.index, _end(text, case)
        if not listed.flow_style:
            dash = text.rindex("-", 0, start)
            if len(listed.value) > 1 or not record.key:
                return _without_lines(text, dash, end)
            return text[:dash] + "  " * (_column(text, dash) == 0) + "[]" + text[end:]
        if later:
            return text[:start] + text[later[0].start_mark.index :]
        return text[: _end(text, listed.value[-2]) if record.index else start] + text[end:]


def with_entries(text: str, key: str, entries: Mapping[str, Any]) -> str:
    """Adds to the map under a top-level key, or starts that map. The caller checks the result."""
    root: Any = parse_yaml(text, "").root
    name, held = next((pair for pair in root.value if pair[0].value == key), (None, None))
    if name is None:
        return text + "\n" * (not text.endswith("\n")) + f"\n{as_yaml({key: dict(entries)})}\n"
    if not isinstance(held, MappingNode):
        return _inserted(text, name.end_mark.index, name.start_mark.column + 2, dict(entries))
    if held.flow_style:
        at = held.start_mark.index + 1
        return text[:at] + _flow(entries)[1:-1] + ", " * bool(held.value) + text[at:]
    return _inserted(text, _end(text, held), held.value[0][0].start_mark.column, dict(entries))


def as_yaml(value: Any) -> str:
    writer: Any = YAML(typ="safe", pure=True)
    writer.default_flow_style, writer.width, stream = False, sys.maxsize, io.StringIO()
    writer.sort_base_mapping_type_on_output = False
    writer.Representer = _Representer
    writer.indent(mapping=2, sequence=2, offset=0)
    writer.dump(value, stream)
    return stream.getvalue().rstrip("\n")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> ScalarNode:
        """On one line, where no indentation or nearby comment can become part of it."""
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


_Representer.add_representer(str, _Representer.represent_str)


def _list(text: str, key: str) -> Any:
    root = parse_yaml(text, "").root
    return next(value for name, value in root.value if name.value == key) if root and key else root


def _end(text: str, node: Node) -> int:
    """Of its last value. A block's own end lies beyond the comments that follow it."""
    while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", False):
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def _column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _line_end(text: str, position: int) -> int:
    return len(text) if (found := text.find("\n", position)) < 0 else found


def _indented(value: Any, column: int) -> str:
    return as_yaml(value).replace("\n", "\n" + " " * column)


def _inserted(text: str, after: int, column: int, value: Any) -> str:
    at = _line_end(text, after)
    return f"{text[:at]}\n{' ' * column}{_indented(value, column)}{text[at:]}"


def _with_comments_kept(text: str, start: int, end: int, written: str) -> str:
    """Replaces a span. The form does not show the comments inside it, so they move to the lines above."""
    tokens = YAML(typ="safe", pure=True).scan(text)
    spans = [(token.start_mark.index, token.end_mark.index) for token in tokens]
    # Only white space and comments lie between two tokens.
    gaps = [text[one:other] for (_, one), (other, _) in pairwise(spans) if start <= one < other <= end]
    comments = [line.strip() for gap in gaps for line in gap.split("\n") if line.strip()]
    line_start = start - _column(text, start)
    lead = text[line_start:start]
    indent = " " * (len(lead) - len(lead.lstrip()))
    above = "".join(f"{indent}{comment}\n" for comment in comments)
    return text[:line_start] + above + lead + written + text[end:]


def _without_lines(text: str, start: int, end: int) -> str:
    return text[: text.rfind("\n", 0, start) + 1] + text[_line_end(text, end) + 1 :]


def _flow(value: Any) -> str:
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
