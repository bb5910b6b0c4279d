"""Writes a value so that every YAML reader gives it back as it was typed."""

import io
import json
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import SafeRepresenter

# Starting with a letter rules out numbers and dates. The rest is also safe inside [...] and {...}.
BARE = re.compile(r"[^\W\d_][\w ./+()@-]*(?<! )")
# YAML 1.1 readers, such as PyYAML and Jekyll's, take all of these for booleans or null.
KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
NULLS = ("", "~", "null", "Null", "NULL")
NEEDS_ESCAPE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")

Value = str | bool | tuple[str, ...]


def render(value: Value, like: str = "", *, in_block: bool = False) -> str:
    """`like` is the text of a value whose quoting to follow.

    With `in_block`, the value is known to stand outside any brackets, where fewer signs need quotes.
    """
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        return f"[{', '.join(render(item, like) for item in value)}]"
    if like.startswith("'") and not NEEDS_ESCAPE.search(value):
        return "'" + value.replace("'", "''") + "'"
    if like.startswith('"') or value.lower() in KEYWORDS:
        return as_flow(value)
    if BARE.fullmatch(value) or (in_block and as_yaml([value]) == f"- {value}"):
        return value
    return as_flow(value)


def as_flow(value: Any) -> str:
    """Writes any value on one line, as JSON with the further escapes that YAML needs."""
    return NEEDS_ESCAPE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(value, ensure_ascii=False))


def as_yaml(value: Any) -> str:
    """Writes a list or a map as an indented block."""
    writer: Any = YAML(typ="safe", pure=True)
    writer.Representer = _Representer
    writer.default_flow_style = False
    writer.width = sys.maxsize
    writer.sort_base_mapping_type_on_output = False
    writer.indent(mapping=2, sequence=2, offset=0)
    stream = io.StringIO()
    writer.dump(value, stream)
    return stream.getvalue().rstrip("\n")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> ScalarNode:
        """Text stays on one line, where no indentation or nearby comment can become part of it."""
        needs_quotes = not data.isprintable() or data.lower() in KEYWORDS
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if needs_quotes else None)


_Representer.add_representer(str, _Representer.represent_str)
