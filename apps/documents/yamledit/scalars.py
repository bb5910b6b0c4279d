"""Writes a value so that every YAML reader gives it back as it was typed."""

import json
import re

# Starting with a letter rules out numbers and dates. The rest is also safe inside [...] and {...}.
BARE = re.compile(r"[^\W\d_][\w ./+()@-]*(?<! )")
# YAML 1.1 readers, such as PyYAML and Jekyll's, take all of these for booleans or null.
KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
NULLS = ("", "~", "null", "Null", "NULL")
NEEDS_ESCAPE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")

Value = str | bool | tuple[str, ...]


def render(value: Value, like: str = "") -> str:
    """`like` is the text of a value whose quoting to follow."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        return f"[{', '.join(render(item, like) for item in value)}]"
    if like.startswith("'") and not NEEDS_ESCAPE.search(value):
        return "'" + value.replace("'", "''") + "'"
    if not like.startswith('"') and BARE.fullmatch(value) and value.lower() not in KEYWORDS:
        return value
    return NEEDS_ESCAPE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(value, ensure_ascii=False))
