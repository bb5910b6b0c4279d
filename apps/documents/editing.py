"""Changes a document's class in its text, and nothing else."""

from collections.abc import Mapping
from dataclasses import replace

from apps.core.errors import InputError
from apps.core.text import one_line
from apps.core.yamledit.keys import SEPARATOR, set_keys
from apps.core.yamledit.scalars import Value
from apps.documents.classes import FIELDS, Change, DocClass
from apps.documents.reading import Reading, near_miss, parsed_fields, read_class


def changed(text: str, change: Change, name: str) -> str:
    reading = read_class(text, name)
    old, new = reading.doc_class, change.applied_to(reading.doc_class)
    if new.tags != old.tags or change.remove_tags:
        new = replace(new, tags=_new_tags(reading, change, name))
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


def _new_tags(reading: Reading, change: Change, name: str) -> tuple[str, ...]:
    """Other tools read `tags: a, b` and `tags: a b` as two tags. As an item of a list, each would be one."""
    old = reading.doc_class
    new = change.applied_to(old).tags
    if len(old.tags) != 1 or not SEPARATOR.search(written := old.tags[0]):
        return new
    if isinstance(parsed_fields(reading.parts.yaml, name).get("tags"), list):
        return new
    words = [word.strip() for word in written.split("," if "," in written else None)]
    if written not in new or (new == old.tags and set(words).isdisjoint(change.remove_tags)):
        return new
    if "," not in written:
        raise InputError(
            f"tags holds “{one_line(written)}”, which some tools read as one tag and others as several. "
            f"Nothing was changed. Set all the tags, with commas between them, or write the one as "
            f"[{one_line(written)}] in the file.",
            name,
        )
    parts = (part for tag in new for part in (words if tag == written else [tag]))
    return tuple(dict.fromkeys(part for part in parts if part and part not in change.remove_tags))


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
