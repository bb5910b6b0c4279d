"""Changes a document's class in its text, and nothing else."""

from collections.abc import Mapping

from apps.core.errors import InputError
from apps.documents.classes import FIELDS, Change, DocClass
from apps.documents.reading import Reading, near_miss, read_class
from apps.documents.yamledit.keys import set_keys
from apps.documents.yamledit.scalars import Value


def changed(text: str, change: Change, name: str) -> str:
    reading = read_class(text, name)
    old, new = reading.doc_class, change.applied_to(reading.doc_class)
    values = {key: getattr(new, key) for key in FIELDS if getattr(new, key) != getattr(old, key)}
    return _with_values(text, reading, values, name)


def stamped(text: str, stamp: DocClass, name: str) -> str:
    """Fills only what is missing."""
    reading = read_class(text, name)
    values: dict[str, Value] = {
        key: getattr(stamp, key)
        for key in ("type", "status")
        if getattr(stamp, key) and not getattr(reading.doc_class, key)
    }
    if "tags" not in reading.keys and (values or stamp.tags):
        values["tags"] = stamp.tags
    return _with_values(text, reading, values, name)


def _with_values(text: str, reading: Reading, values: Mapping[str, Value], name: str) -> str:
    if not values:
        return text
    parts = reading.parts
    newline = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
    if not parts.opening and (miss := near_miss(text)):
        raise InputError(f"the class cannot be changed safely, because {miss}.", name, 1)
    yaml = set_keys(parts.yaml, values, name, newline, first_line=2)
    fence = f"---{newline}"
    return (parts.opening or fence) + yaml + (parts.closing or fence) + parts.body
