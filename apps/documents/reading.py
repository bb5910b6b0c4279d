"""Reads a document's class. Values come back as they were typed: `no` and `1.10` are text."""

import re
from dataclasses import dataclass

import yaml as pyyaml
from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from apps.agentfiles.frontmatter import Parts, split_frontmatter
from apps.core.errors import InputError
from apps.core.yamledit.keys import parse_mapping
from apps.core.yamledit.scalars import NULLS
from apps.core.yamlfile import with_spaces_for_tabs
from apps.documents.classes import FIELDS, DocClass

Fields = dict[str, str | list[str]]

LONGEST_FRONTMATTER = 100_000
LONGEST_FOR_LIBYAML = 4_000  # it recurses in C with no limit, so a longer text could overflow the stack
MOST_PLAIN_NODES = 1_000
# What libyaml lets pass or reads otherwise: rare line breaks, a stray BOM or tab, tags,
# and odd anchors and block scalars.
READ_DIFFERENTLY = re.compile(r"[\x85\u2028\u2029\ufeff]|\n *\t|!!|&\S*:|[|>][-+\d]*#|[|>].*\n *\r?\n")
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
    fields = quick_fields(parts.yaml)
    if fields is None:
        fields = parsed_fields(parts.yaml, name)
    kind, status, tags = (_values(fields.get(key, "")) for key in FIELDS)
    doc_class = DocClass(", ".join(kind), ", ".join(status), tags)
    return Reading(parts, doc_class, frozenset(fields).intersection(FIELDS), _warnings(fields))


def near_miss(text: str) -> str | None:
    """For a text without frontmatter."""
    return next((cause for start, cause in NEAR_MISSES if start.match(text)), None)


def quick_fields(yaml: str) -> Fields | None:
    """Reads with libyaml, because the parser in Python would dominate the time of a first index.

    None leaves the text to `parsed_fields`, which knows YAML 1.2 and explains what is wrong.
    """
    if len(yaml) > LONGEST_FOR_LIBYAML or READ_DIFFERENTLY.search(yaml):
        return None
    try:
        root = pyyaml.compose(with_spaces_for_tabs(yaml), pyyaml.CBaseLoader)
    except (pyyaml.YAMLError, UnicodeError):
        return None
    if not isinstance(root, pyyaml.MappingNode) or not _is_plain(root):
        return None
    fields: Fields = {}
    for key, value in root.value:
        if key.value.lower() in FIELDS:
            is_list = isinstance(value, pyyaml.SequenceNode)
            fields[key.value] = [_quick_text(item) for item in value.value] if is_list else _quick_text(value)
    return fields


def _is_plain(root: pyyaml.Node) -> bool:
    """Whether the values can surely be built. libyaml checks only the syntax."""
    pending = [root]
    for _ in range(MOST_PLAIN_NODES):  # aliases can make the walk endless
        if not pending:
            return True
        node = pending.pop()
        if not node.tag.endswith(("2002:str", "2002:seq", "2002:map")):
            return False
        if isinstance(node, pyyaml.MappingNode):
            keys = {key.value.lower() for key, _ in node.value if isinstance(key, pyyaml.ScalarNode)}
            if len(keys) < len(node.value):  # a key is repeated, or is a {{placeholder}}
                return False
            pending += [part for pair in node.value for part in pair]
        elif isinstance(node, pyyaml.SequenceNode):
            pending += node.value
        elif node.value in ("=", "<<") or node.value.endswith("_"):  # special keys, and numbers such as 0x_
            return False
    return False


def _quick_text(node: pyyaml.Node) -> str:
    if not isinstance(node, pyyaml.ScalarNode):
        return NESTED
    return "" if not node.style and node.value in NULLS else str(node.value)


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
