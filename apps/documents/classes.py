"""A document's class, and the changes that people ask for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from apps.core.errors import InputError
from apps.core.text import one_line, shorten
from apps.core.yamledit.scalars import NEEDS_ESCAPE

FIELDS = ("type", "status", "tags")
LONGEST_VALUE = 200
MOST_TAGS = 100
UNESCAPED_COMMA = re.compile(r"(?<!\\),")


@dataclass(frozen=True)
class DocClass:
    type: str = ""
    status: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """None leaves a field alone, and an empty value clears it."""

    type: str | None = None
    status: str | None = None
    tags: tuple[str, ...] | None = None
    add_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()

    @classmethod
    def typed(
        cls,
        type: str | None = None,
        status: str | None = None,
        tags: str | None = None,
        add_tags: str = "",
        remove_tags: str = "",
    ) -> "Change":
        return cls(
            None if type is None else checked(type, "type"),
            None if status is None else checked(status, "status"),
            None if tags is None else parse_tags(tags),
            parse_tags(add_tags),
            parse_tags(remove_tags),
        )

    def applied_to(self, old: DocClass) -> DocClass:
        tags = old.tags if self.tags is None else self.tags
        tags += tuple(tag for tag in self.add_tags if tag not in tags)
        return DocClass(
            old.type if self.type is None else self.type,
            old.status if self.status is None else self.status,
            tuple(tag for tag in tags if tag not in self.remove_tags),
        )

    def __str__(self) -> str:
        steps = (
            ("set type to", self.type),
            ("set status to", self.status),
            ("set tags to", format_tags(self.tags or ())),
            ("add tags", format_tags(self.add_tags)),
            ("remove tags", format_tags(self.remove_tags)),
        )
        return ", ".join(f"{step} “{shorten(value, 60)}”" for step, value in steps if value)


def checked(value: str, noun: str) -> str:
    value = value.strip()
    if NEEDS_ESCAPE.search(value):
        raise InputError(f"A {noun} cannot hold a line break, a tab or another control character.")
    if len(value) > LONGEST_VALUE:
        raise InputError(
            f"A {noun} may have at most {LONGEST_VALUE} characters, and this has {len(value):,}."
        )
    return value


def parse_tags(text: str, noun: str = "tag") -> tuple[str, ...]:
    """Commas separate them, and a backslash keeps a comma inside one."""
    typed = (checked(part.replace("\\,", ","), noun) for part in UNESCAPED_COMMA.split(text))
    tags = tuple(dict.fromkeys(filter(None, typed)))
    if len(tags) > MOST_TAGS:
        raise InputError(f"Give at most {MOST_TAGS} values in one list. This one has {len(tags):,}.")
    return tags


def merged_tags(shown: str, typed: str, current: str) -> str:
    """Carries a person's edit of the `shown` tags over to the `current` ones. All are as in a text box."""
    if shown == current:
        return typed
    before, mine, theirs = (
        [part.strip() for part in UNESCAPED_COMMA.split(text) if part.strip()]
        for text in (shown, typed, current)
    )
    kept = [tag for tag in theirs if tag in mine or tag not in before]
    added = [tag for tag in mine if tag not in before and tag not in theirs]
    return ", ".join(f"{tag} " if tag.endswith("\\") else tag for tag in [*kept, *added])


def format_tags(tags: Iterable[str]) -> str:
    """What `parse_tags` reads back."""
    shown = (one_line(tag) if NEEDS_ESCAPE.search(tag) else tag for tag in tags)
    return ", ".join(tag.replace(",", "\\,") + " " * tag.endswith("\\") for tag in shown)
