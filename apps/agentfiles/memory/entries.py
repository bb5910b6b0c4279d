"""Splits a memory or instruction file into entries: the units that are kept, moved or removed whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apps.agentfiles.markdown import (
    fenced_lines,
    heading_of,
    hidden_lines,
    indent_of,
    is_ruler,
    is_table_ruler,
    lines_of,
    list_marker,
)

SECTION_SIGN = "§"
_SENTENCE_ENDS = (".", "!", "?", "。")


@dataclass(frozen=True)
class Entry:
    """A list item with what is nested in it, a paragraph, a table row, a code block, or a § entry."""

    path: str
    line: int  # from 1
    end_line: int  # its last line
    text: str  # those lines as they are, with "\n" between them
    heading: str = ""  # the nearest one above

    @property
    def marker(self) -> str:
        """Such as "- " or "2. ". Empty outside a list."""
        return list_marker(self.text)

    @property
    def body(self) -> str:
        return self.text.removeprefix(self.marker).strip()


def has_section_signs(text: str) -> bool:
    return SECTION_SIGN in text and any(line.strip() == SECTION_SIGN for line in lines_of(text))


def spare_signs(lines: Sequence[str | None]) -> list[int]:
    """Hermes puts a § between entries. These no longer stand between two, once each None has gone."""
    spare, waiting, has_entry = [], None, False
    for index, line in enumerate((line or "").strip() for line in lines):
        if line == SECTION_SIGN and has_entry and waiting is None:
            waiting = index
        elif line == SECTION_SIGN:
            spare.append(index)
        elif line:
            waiting, has_entry = None, True
    return spare if waiting is None else [*spare, waiting]


def hermes_entries(text: str, path: str) -> list[Entry]:
    lines, entries = lines_of(text), []
    filled: list[int] = []
    for index, line in enumerate([*lines, SECTION_SIGN]):
        if line.strip() == SECTION_SIGN and filled:
            entries.append(_entry(path, lines, filled[0], filled[-1]))
            filled = []
        elif line.strip() not in ("", SECTION_SIGN):
            filled.append(index)
    return entries


def markdown_entries(text: str, path: str) -> list[Entry]:
    lines = lines_of(text)
    code, hidden = fenced_lines(lines), hidden_lines(text)
    entries, heading, index = [], "", 0
    while index < len(lines):
        line, last = lines[index], index
        following = lines[index + 1] if index + 1 < len(lines) else ""
        if index in hidden or not line.strip() or is_ruler(line) or is_table_ruler(line):
            pass
        elif found := heading_of(line):
            heading = found.title
        elif line.lstrip().startswith("|"):
            if not is_table_ruler(following):
                entries.append(_entry(path, lines, index, index, heading))
        elif index not in code and not list_marker(line) and is_ruler(following):
            heading = line.strip()
        else:
            last = _end_of_block(lines, index, code, hidden)
            entries += [_entry(path, lines, *span, heading) for span in _facts(lines, index, last)]
        index = last + 1
    return entries


def _end_of_block(lines: Sequence[str], first: int, code: set[int], hidden: set[int]) -> int:
    depth, is_item, last = indent_of(lines[first]), bool(list_marker(lines[first])), first
    for index in range(first + 1, len(lines)):
        line = lines[index]
        if index in code and index - 1 in code:
            last = index
        elif not line.strip():
            continue
        elif index in hidden or heading_of(line) or is_ruler(line):
            break
        elif (is_item and indent_of(line) > depth) or (index in code and lines[last].rstrip().endswith(":")):
            last = index
        elif (
            last < index - 1
            or last in code
            or list_marker(line)
            or line.lstrip().startswith("|")
            or (is_item and lines[last].rstrip().endswith(_SENTENCE_ENDS))
        ):
            break
        else:
            last = index
    return last


def _facts(lines: Sequence[str], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Some files hold one fact on each line, with no list markers."""
    block = lines[first : last + 1]
    if not list_marker(block[0]) and all(line.rstrip().endswith(_SENTENCE_ENDS) for line in block):
        yield from ((index, index) for index in range(first, last + 1))
    else:
        yield first, last


def _entry(path: str, lines: Sequence[str], first: int, last: int, heading: str = "") -> Entry:
    return Entry(path, first + 1, last + 1, "\n".join(lines[first : last + 1]), heading)
