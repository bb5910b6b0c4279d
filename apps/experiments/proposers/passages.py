"""Divides Markdown into the passages that can be removed one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.markdown import (
    code_blocks,
    heading_of,
    indent_of,
    is_fence,
    is_ruler,
    is_table_ruler,
    list_marker,
)
from apps.experiments.proposers.examples import HEADING as EXAMPLES_HEADING

WRAPPED_FROM = 60  # a shorter line was not broken for its length
# No case may exercise a safety rule, so a steady score says nothing about whether it can go.
PROHIBITION = re.compile(
    r"\b(?:never|(?:do|must|shall|should|may|can)\s*not|(?:do|must|should|ca|wo)n['’]?t|don['’]ts|avoid|refrain"
    r"|forbid\w*|prohibit\w*|disallow\w*|banned|refuse|not (?:allowed|permitted)|under no|off.limits"
    r"|without (?:\w+ ){0,2}(?:asking|approval|permission|confirm\w*)|only (?:if|when|after|with))\b"
    r"|^\W*(?:no|only)\s|\b(?:ask|confirm)\b.{0,40}\b(?:before|first)\b|[❌🚫⛔]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    kind: str  # section, line or example; a heading or a table's frame never goes alone
    title: str
    prohibits: bool = False
    level: int = 0  # of a heading


def removable(text: str) -> list[Passage]:
    """Sections and then lines, the longest first, and worked examples last. Prohibitions are left out."""
    blocks = list(_blocks(text))
    found = [*_sections(text, blocks), *(block for block in blocks if block.kind in ("line", "example"))]
    order = {"section": 0, "line": 1, "example": 2}
    allowed = [passage for passage in found if not passage.prohibits]
    return sorted(allowed, key=lambda passage: (order[passage.kind], passage.start - passage.end))


def _blocks(text: str) -> Iterator[Passage]:
    position = len(split_frontmatter(text).head)
    lines = re.findall(r"[^\n]*\n|[^\n]+", text[position:])
    code_ends = {block.start: block.stop for block in code_blocks(lines)}
    above: dict[int, str] = {}  # the headings that the line stands under, by level
    lead_in, index = "", 0  # a line such as "Never:" also governs the list, code or table that follows it
    while index < len(lines):
        first, in_examples = lines[index], EXAMPLES_HEADING in above.values()
        end = _end_of_block(lines, index, code_ends, in_examples=in_examples)
        content, heading = "".join(lines[index:end]), heading_of(first)
        if heading:
            kind, lead_in = "heading", ""
            above = {level: line for level, line in above.items() if level < heading.level}
            above[heading.level] = first.strip()
        elif in_examples:
            kind = "example"
        elif any(is_table_ruler(line) or is_ruler(line) for line in lines[index : index + 2]):
            kind = "frame"
        else:
            kind = "line"
        if first.strip():
            is_led = bool(list_marker(first)) or is_fence(first) or first.lstrip().startswith("|")
            context = [" ".join(content.split()), *above.values(), lead_in if is_led else ""]
            prohibits = kind != "example" and any(PROHIBITION.search(part) for part in context)
            title, level = (heading.title, heading.level) if heading else (first.strip(), 0)
            yield Passage(position, position + len(content), kind, title, prohibits, level)
            if kind == "frame":
                lead_in += content
            elif not is_led:
                lead_in = content if content.rstrip(" *_\r\n").endswith(":") else ""
        position, index = position + len(content), end


def _end_of_block(lines: list[str], index: int, code_ends: dict[int, int], *, in_examples: bool) -> int:
    """The index after the lines that belong with this one: its code, its wrapped rest, or its sub-items."""
    first, end = lines[index], index + 1
    if not first.strip() or heading_of(first):
        return end
    if is_fence(first):
        return code_ends.get(index, len(lines))
    while end < len(lines) and lines[end].strip() and not heading_of(lines[end]):
        line, previous = lines[end], lines[end - 1].rstrip()
        is_nested = bool(list_marker(first)) and indent_of(line) > indent_of(first)
        was_cut = len(previous) >= WRAPPED_FROM and previous[-1] not in ".!?:|>"
        is_wrapped = was_cut and not list_marker(line) and not is_fence(line)
        if not (in_examples or is_nested or is_wrapped):
            break
        end = code_ends.get(end, end + 1)
    return end


def _sections(text: str, blocks: list[Passage]) -> Iterator[Passage]:
    for index, heading in enumerate(blocks):
        if heading.kind != "heading":
            continue
        members = [heading]
        for block in blocks[index + 1 :]:
            if block.kind == "heading" and block.level <= heading.level:
                break
            members.append(block)
        is_everything = len(members) == len(blocks)
        if not is_everything and not any(member.kind == "example" for member in members):
            following = index + len(members)
            end = blocks[following].start if following < len(blocks) else len(text)
            prohibits = any(member.prohibits for member in members)
            yield Passage(heading.start, end, "section", heading.title, prohibits)
