"""Reads everyday frontmatter without the YAML parser, which would dominate the time of a first index.

It accepts only shapes that are certainly valid, and gives None for the rest, which the parser then decides.
"""

import json
import re
from textwrap import dedent

from apps.core.yamledit.scalars import NULLS
from apps.documents.classes import FIELDS

Fields = dict[str, str | list[str]]

UNUSUAL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")

_NO_ODD_NUMBER = r"(?![+.\d][\w.+]*_|_)"
_QUOTED = r""""(?:[^"\\\n]|\\["\\n])*+"|'(?:[^'\n]|'')*+'"""
_BARE = (
    r"""(?:[^\s\-?:,\[\]{}#&*!|>'"%@`=<]|[-<](?=-?[A-Za-z]))(?:[^\n:# ]++|:(?=[^ \n])|#| ++(?=[^\n#]))*+"""
)
_SCALAR = rf"{_QUOTED}|{_NO_ODD_NUMBER}{_BARE}"
_ITEM = rf"{_QUOTED}|{_NO_ODD_NUMBER}\w[\w./+-]*+(?: ++[\w./+-]++)*+"
_FILLER = r"(?: *+(?:#.*)?\n)*+"  # blank lines and comments
_END = rf"(?: ++#.*| *+)\n{_FILLER}"

FILLER = re.compile(_FILLER)
ENTRY = re.compile(r"([A-Za-z][\w.-]{0,99}):((?: .*)?\n(?:(?: |- |#).*\n|\n)*+)")
EMPTY = re.compile(_END)
SCALAR = re.compile(rf" ++({_SCALAR}){_END}")
ITEM = re.compile(_ITEM)
FLOW_LIST = re.compile(rf" ++\[ *+((?:(?:{_ITEM})(?: *+, *+(?:{_ITEM}))*+)?) *+\]{_END}")
ROW = re.compile(rf"^ *+- ++({_SCALAR})", re.MULTILINE)
BLOCK_LIST = re.compile(rf"{_END}( *+)- ++(?:{_SCALAR}){_END}(?:\1- ++(?:{_SCALAR}){_END})*+")
BLOCK_SCALAR = re.compile(r" ++[|>][+-]?\n( ++)\S.*\n(?:\1.*\n|\n)*+")


def plain_fields(yaml: str) -> Fields | None:
    yaml = yaml.replace("\r\n", "\n")
    entries = None if UNUSUAL.search(yaml) else _entries(yaml)
    if entries is None:
        return None
    fields: Fields = {}
    for key, text in entries.items():
        if key.lower() in FIELDS:
            if (value := _value(text)) is None:
                return None
            fields[key] = value
    return fields


def _entries(yaml: str) -> dict[str, str] | None:
    entries, seen = {}, set()
    position = filler.end() if (filler := FILLER.match(yaml)) else 0
    while position < len(yaml):
        entry = ENTRY.match(yaml, position)
        if not entry or entry[1].lower() in seen or not _is_valid(entry[2]):
            return None
        seen.add(entry[1].lower())
        entries[entry[1]], position = entry[2], entry.end()
    return entries


def _is_valid(text: str) -> bool:
    if any(shape.fullmatch(text) for shape in (SCALAR, FLOW_LIST, BLOCK_LIST, BLOCK_SCALAR, EMPTY)):
        return True
    opening = EMPTY.match(text)
    return opening is not None and _entries(dedent(text[opening.end() :])) is not None


def _value(text: str) -> str | list[str] | None:
    if found := SCALAR.fullmatch(text):
        return _unquoted(found[1])
    if found := FLOW_LIST.fullmatch(text):
        return [_unquoted(item) for item in ITEM.findall(found[1])]
    if BLOCK_LIST.fullmatch(text):
        return [_unquoted(item) for item in ROW.findall(text)]
    return "" if EMPTY.fullmatch(text) else None


def _unquoted(text: str) -> str:
    if text.startswith('"'):
        return str(json.loads(text))
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    return "" if text in NULLS else text
