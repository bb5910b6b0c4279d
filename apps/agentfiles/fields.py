"""A Markdown file's frontmatter as values. Broken YAML gives its error, and whatever can be recovered."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ruamel.yaml.nodes import MappingNode, ScalarNode

from apps.agentfiles.frontmatter import OPENING, split_frontmatter
from apps.core.errors import InputError
from apps.core.text import capitalised, one_line, shorten, unix_newlines
from apps.core.yamlfile import YamlFile, parse_yaml, with_spaces_for_tabs

MOST_CHARACTERS = 65_536
MOST_EXPANDED = 4 * MOST_CHARACTERS  # once aliases are filled in
MOST_RECOVERED_KEYS = 200
MOST_NUMBER_BITS = 4096  # Python refuses to print much longer numbers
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
    typed: Mapping[str, str] = field(default_factory=dict)  # so that 1.10 is not shown as 1.1
    later_errors: tuple[FieldError, ...] = ()  # other values that need quotes; the parser stops at the first

    def line_of(self, key: str) -> int:
        """A key that is missing belongs at the top."""
        return self.lines.get(key, 1)

    def text(self, key: str) -> str:
        """The value on one line; empty when it is missing, a list or a map."""
        value = self.values.get(key)
        return one_line(self.typed.get(key, str(value))) if isinstance(value, str | int | float) else ""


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
        parsed = _parse(parts.yaml)
    except InputError as failure:
        return _recover(parts.yaml, failure, body_line)
    if parsed.data is None:
        return Fields(body_line=body_line)
    if not isinstance(parsed.data, dict) or not isinstance(parsed.root, MappingNode):
        error = FieldError(FIRST_LINE, "The frontmatter is not made of `key: value` lines.")
        return Fields(error=error, body_line=body_line)
    pairs = [(key, value) for key, value in parsed.root.value if isinstance(key, ScalarNode)]
    lines = {key.value: key.start_mark.line + FIRST_LINE for key, _ in pairs}
    typed = {key.value: value.value for key, value in pairs if isinstance(value, ScalarNode)}
    return Fields({str(key): value for key, value in parsed.data.items()}, lines, None, body_line, typed)


def _parse(yaml: str) -> YamlFile:
    """Only gives values that are safe to print."""
    parsed = parse_yaml(with_spaces_for_tabs(yaml), "frontmatter", first_line=FIRST_LINE)
    pending, size = [parsed.data], 0
    while pending:
        value = pending.pop()
        size += 1 + (len(value) if isinstance(value, str | bytes) else 0)
        if size > MOST_EXPANDED or (isinstance(value, int) and value.bit_length() > MOST_NUMBER_BITS):
            raise InputError("a YAML value is too large.")
        if isinstance(value, dict | list | tuple | set):
            pending += value.items() if isinstance(value, dict) else value
    return parsed


def _recover(yaml: str, failure: InputError, body_line: int) -> Fields:
    """Reads each key alone, so that one bad value does not hide the others."""
    values, lines, broken = {}, {}, []
    for entry in islice(_entries(yaml), MOST_RECOVERED_KEYS):
        lines[entry.key] = entry.line
        try:
            (values[entry.key],) = _parse(entry.source).data.values()
        except (InputError, ValueError, AttributeError):
            values[entry.key] = entry.typed
            broken.append(entry)
    line = failure.line or (broken[0].line if broken else FIRST_LINE)
    error = FieldError(line, capitalised(shorten(one_line(failure.cause), 300)))
    if broken and broken[0].line <= line and _quotes_would_mend(broken[0]):
        error = _needs_quotes(broken[0])
    # An alias is only broken when it is read without its anchor.
    later = (each for each in broken if each.line > line and f"&{each.typed[1:]}" not in yaml.split())
    advice = tuple(map(_needs_quotes, filter(_quotes_would_mend, later)))
    return Fields(values, lines, error, body_line, later_errors=advice)


def _needs_quotes(entry: _Entry) -> FieldError:
    quoted = json.dumps(shorten(entry.typed, 80), ensure_ascii=False)
    return FieldError(entry.line, f"This is not valid YAML. Put the value in quotes: {entry.key}: {quoted}")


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
