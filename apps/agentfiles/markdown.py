"""The one reader of Markdown's structure: headings, lists, rulers, links, fenced code and comments."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from apps.agentfiles.frontmatter import split_frontmatter

PROSE_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst", ".cursorrules")
CODE_INDENT = 4  # a fence this much deeper than the one that is open is part of its code
# These two are public so that they can be part of larger patterns. Option-Space on a Mac types \xa0.
LIST_MARKER = re.compile(r"[ \t]*(?:[-*+•]|\d{1,9}[.)])[ \t\xa0]+")
LINK = re.compile(r'\[[^\[\]]{0,300}\]\(<?(?P<link>[^()<>"\n]{1,400}?)>?(?: "[^"]{0,300}")?\)')
_HEADING = re.compile(r" {0,3}(?P<marks>#{1,6})(?:[ \t\xa0]+(?P<title>.*)|\r?$)")
_FENCE = re.compile(r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)*+(`{3,}+(?=[^`]*$)|~{3,})")
_RULER = re.compile(r" {0,3}(?:[-=*_][ \t]*){3,}\r?$")
_TABLE_RULER = re.compile(r"[ \t]*+(?:\||:?-{3,}+:?[ \t]*+\|)[-:| \t]+\r?$")


class Heading(NamedTuple):
    level: int
    title: str


def is_prose(path: str) -> bool:
    return path.lower().endswith(PROSE_SUFFIXES)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def indent_of(line: str) -> int:
    wide = line.expandtabs(4)
    return len(wide) - len(wide.lstrip())


def heading_of(line: str) -> Heading | None:
    match = _HEADING.match(line)
    if match is None:
        return None
    title = (match["title"] or "").strip()
    unclosed = title.rstrip("#")  # "## Title ##" is closed with marks, and "## C#" is not
    return Heading(len(match["marks"]), unclosed.rstrip() if unclosed[-1:].isspace() else title)


def headings(lines: Sequence[str]) -> list[tuple[int, Heading]]:
    """The headings outside fenced code, each after the index of its line."""
    return [(index, heading) for index, line in prose_lines(lines) if (heading := heading_of(line))]


def list_marker(line: str) -> str:
    """What begins a list item, such as "- " or "  2. ". It is empty for any other line."""
    match = LIST_MARKER.match(line)
    return match[0] if match else ""


def is_ruler(line: str) -> bool:
    """Whether it is a line across the page, or the underline of a heading."""
    return bool(_RULER.match(line))


def is_table_ruler(line: str) -> bool:
    return bool(_TABLE_RULER.match(line))


def is_fence(line: str) -> bool:
    return bool(_FENCE.match(line))


def code_blocks(lines: Sequence[str]) -> list[range]:
    """The indexes of each closed block of code with its fences, at any depth of a list."""
    return _fences(lines)[0]


def fenced_lines(lines: Sequence[str], *, unclosed: bool = False) -> set[int]:
    """Indexes of fenced code with its fences. With `unclosed`, a fence left open holds all the rest."""
    blocks, left_open = _fences(lines)
    return set[int]().union(*blocks, left_open if unclosed else ())


def prose_lines(lines: Sequence[str]) -> list[tuple[int, str]]:
    """The lines outside fenced code, with their indexes."""
    code = fenced_lines(lines)
    return [(index, line) for index, line in enumerate(lines) if index not in code]


def has_open_fence(lines: Sequence[str]) -> bool:
    return bool(_fences(lines)[1])


def hidden_lines(text: str) -> set[int]:
    """Indexes of the frontmatter and of block comments, which Claude Code drops as it loads a file."""
    hidden = set(range(len(lines_of(split_frontmatter(text).head))))
    if "<!--" not in text:
        return hidden
    lines = lines_of(text)
    code, start = fenced_lines(lines), None
    for index in range(len(hidden), len(lines)):
        line = lines[index].strip()
        if start is None and index not in code and line.startswith("<!--"):
            start = index
        if start is not None and "-->" in line:
            hidden.update(range(start, index + line.endswith("-->")))
            start = None
    return hidden


def code_span(text: str) -> str:
    """Nothing in it becomes a link, an image, a mention or HTML."""
    text = re.sub(r"[\r\n]+", " ", text) or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.startswith("`") or text.endswith("`") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _fences(lines: Sequence[str]) -> tuple[list[range], range]:
    """The closed blocks, and the lines from a fence that never closes to the end."""
    blocks = []
    fence, start, depth = "", 0, 0
    for index, line in enumerate(lines):
        if not (mark := _FENCE.match(line)):
            continue
        if not fence:
            fence, start, depth = mark[1], index, len(line[: mark.start(1)].expandtabs(4))
        elif mark[1].startswith(fence) and line.strip() == mark[1] and indent_of(line) < depth + CODE_INDENT:
            blocks.append(range(start, index + 1))
            fence = ""
    return blocks, range(start, len(lines)) if fence else range(0)
