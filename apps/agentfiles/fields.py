"""A Markdown file's frontmatter as values. Broken YAML gives its error, and whatever can be recovered."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml.nodes import MappingNode

from apps.agentfiles.frontmatter import OPENING, split_frontmatter
from apps.core.errors import InputError
from apps.core.text import one_line, shorten, unix_newlines
from apps.core.yamlfile import parse_yaml

MOST_CHARACTERS = 65_536
FIRST_LINE = 2  # of the YAML, below the opening fence
KEY = re.compile(r"([\w][\w.-]*)[ \t]*:(?=\s|\Z)")


@dataclass(frozen=True)
class FieldError:
    line: int
    message: str


@dataclass(frozen=True)
class Fields:
    values: dict[str, Any] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict)
    error: FieldError | None = None
    body_line: int = 1

    def line_of(self, key: str) -> int:
        """A key that is missing belongs at the top."""
        return self.lines.get(key, 1)

    def text(self, key: str) -> str:
        """The value on one line; empty when it is missing, a list or a map."""
        value = self.values.get(key)
        return one_line(str(value)) if isinstance(value, str | int | float) else ""


@dataclass(frozen=True)
class _Entry:
    key: str
    line: int
    source: str

    @property
    def typed(self) -> str:
        return " ".join(self.source.partition(":")[2].split())


def read_fields(text: str) -> Fields:
    text = unix_newlines(text)
    parts = split_frontmatter(text)
    if not parts.opening:
        opening = OPENING.match(text)
        if opening and KEY.match(text, opening.end()):
            return Fields(error=FieldError(1, "The frontmatter is never closed. End it with a line of ---."))
        return Fields()
    body_line = FIRST_LINE + parts.yaml.count("\n") + 1
    if len(parts.yaml) > MOST_CHARACTERS:
        error = FieldError(1, f"The frontmatter is longer than the limit of {MOST_CHARACTERS:,} characters.")
        return Fields(error=error, body_line=body_line)
    try:
        parsed = parse_yaml(parts.yaml, "frontmatter", first_line=FIRST_LINE)
    except InputError as failure:
        return _recover(parts.yaml, failure, body_line)
    if parsed.data is None:
        return Fields(body_line=body_line)
    if not isinstance(parsed.data, dict) or not isinstance(parsed.root, MappingNode):
        error = FieldError(FIRST_LINE, "The frontmatter is not made of `key: value` lines.")
        return Fields(error=error, body_line=body_line)
    lines = {str(key.value): key.start_mark.line + FIRST_LINE for key, _ in parsed.root.value}
    return Fields({str(key): value for key, value in parsed.data.items()}, lines, None, body_line)


def _recover(yaml: str, failure: InputError, body_line: int) -> Fields:
    """Reads each key alone, so that one bad value does not hide the others."""
    values, lines, broken = {}, {}, []
    for entry in _entries(yaml):
        lines[entry.key] = entry.line
        try:
            (values[entry.key],) = parse_yaml(entry.source, "frontmatter").data.values()
        except (InputError, ValueError, AttributeError):
            values[entry.key] = entry.typed
            broken.append(entry)
    error = FieldError(failure.line or FIRST_LINE, failure.cause[0].upper() + failure.cause[1:])
    if broken and broken[0].line <= error.line and _quotes_would_mend(broken[0]):
        quoted = json.dumps(shorten(broken[0].typed, 80), ensure_ascii=False)
        advice = f"Put the value in quotes: {broken[0].key}: {quoted}"
        error = FieldError(broken[0].line, f"This is not valid YAML. {advice}")
    return Fields(values, lines, error, body_line)


def _quotes_would_mend(entry: _Entry) -> bool:
    first, _, rest = entry.source.partition("\n")
    value = first.partition(":")[2].strip()
    stray_lines = any(line[:1].strip(" ") not in ("", "#") for line in rest.split("\n"))
    return bool(value) and value[0] not in "|>" and not stray_lines


def _entries(yaml: str) -> Iterator[_Entry]:
    lines = yaml.split("\n")
    starts = [(index, match[1]) for index, line in enumerate(lines) if (match := KEY.match(line))]
    ends = [index for index, _ in starts[1:]] + [len(lines)]
    for (start, key), end in zip(starts, ends, strict=False):
        kept = (line for line in lines[start:end] if not line.startswith("#"))
        yield _Entry(key, start + FIRST_LINE, "\n".join(kept) + "\n")
