"""Reads a document's class. Values come back as they were typed: `no` and `1.10` are text."""

import re
from dataclasses import dataclass

from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from apps.agentfiles.frontmatter import Parts, split_frontmatter
from apps.core.errors import InputError
from apps.core.yamledit.keys import parse_mapping
from apps.documents.classes import FIELDS, DocClass
from apps.documents.plain import Fields, plain_fields

LONGEST_FRONTMATTER = 100_000
NESTED = "{…}"  # stands for a map, or a list inside a list

# Files that were meant to have frontmatter. A second block above it would hide the first from its readers.
NEAR_MISSES = (
    (re.compile(r"---[ \t]*\r(?!\n)"), "its lines end with a bare CR. Save it with LF or CRLF line ends"),
    (re.compile(r"\+\+\+[ \t]*\r?\n"), "its frontmatter is TOML, and only YAML is read"),
    (
        re.compile(r"---[ \t]*\r?\n(?:[ \t]*(?:#.*)?\r?\n)*+[\w-]+:\s"),
        "the frontmatter that opens on line 1 is never closed. Add a line of --- after it",
    ),
    (
        re.compile(r"\s+---[ \t]*\r?\n[\w-]+:\s"),
        "there is blank space before its opening ---, which must start line 1",
    ),
)


@dataclass(frozen=True)
class Reading:
    parts: Parts
    doc_class: DocClass
    keys: frozenset[str] = frozenset()  # those of the three fields that are there, even if empty
    warnings: tuple[str, ...] = ()


def read_class(text: str, name: str) -> Reading:
    parts = split_frontmatter(text)
    if not parts.opening:
        miss = near_miss(text)
        return Reading(parts, DocClass(), warnings=(f"No class can be read: {miss}.",) if miss else ())
    if len(parts.yaml) > LONGEST_FRONTMATTER:
        raise InputError(f"the frontmatter is longer than {LONGEST_FRONTMATTER:,} characters.", name, 1)
    fields = plain_fields(parts.yaml)
    if fields is None:
        fields = parsed_fields(parts.yaml, name)
    kind, status, tags = (_values(fields.get(key, "")) for key in FIELDS)
    doc_class = DocClass(", ".join(kind), ", ".join(status), tags)
    return Reading(parts, doc_class, frozenset(fields).intersection(FIELDS), _warnings(fields))


def near_miss(text: str) -> str | None:
    """For a text without frontmatter."""
    return next((cause for start, cause in NEAR_MISSES if start.match(text)), None)


def parsed_fields(yaml: str, name: str) -> Fields:
    root = parse_mapping(yaml, name, first_line=2).root
    return {
        key.value: [_text(item) for item in value.value] if isinstance(value, SequenceNode) else _text(value)
        for key, value in (root.value if root else ())
        if isinstance(key, ScalarNode) and key.value.lower() in FIELDS
    }


def _text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        return NESTED
    return "" if node.tag == "tag:yaml.org,2002:null" else str(node.value)


def _values(found: str | list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, [found] if isinstance(found, str) else found)))


def _warnings(fields: Fields) -> tuple[str, ...]:
    warnings = []
    for key, value in fields.items():
        if key not in FIELDS:
            warnings.append(f"The key “{key}” is not read. Write it as “{key.lower()}”.")
        elif NESTED in _values(value):
            warnings.append(f"The key “{key}” holds nested YAML where text is expected.")
        elif key != "tags" and isinstance(value, list):
            warnings.append(f"The key “{key}” holds a list where one value is expected.")
    return tuple(warnings)
