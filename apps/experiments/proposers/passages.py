"""Divides Markdown into the passages that can be removed one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from apps.agentfiles.frontmatter import split_frontmatter
from apps.experiments.proposers.examples import HEADING as EXAMPLES_HEADING

HEADING = re.compile(r"(#{1,6})\s")
FENCE = re.compile(r"\s*(`{3,}|~{3,})")
LIST_ITEM = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s")
TABLE_RULE = re.compile(r"\s*\|?\s*:?-{3,}[-|: ]*\s*$")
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
    headings: dict[int, str] = {}
    lead_in, index = "", 0
    while index < len(lines):
        first, in_examples = lines[index], EXAMPLES_HEADING in headings.values()
        count = _extent(lines, index, in_examples)
        content = "".join(lines[index : index + count])
        is_table_head = any(TABLE_RULE.match(line) for line in lines[index : index + 2])
        if heading := HEADING.match(first):
            level = len(heading[1])
            headings = {above: title for above, title in headings.items() if above < level}
            headings[level], lead_in = first.strip(), ""
        if first.strip():
            kind = (
                "heading" if heading else "example" if in_examples else "frame" if is_table_head else "line"
            )
            is_led = bool(LIST_ITEM.match(first) or FENCE.match(first)) or first.lstrip().startswith("|")
            context = [" ".join(content.split()), *headings.values(), lead_in if is_led else ""]
            prohibits = kind != "example" and any(PROHIBITION.search(part) for part in context)
            yield Passage(position, position + len(content), kind, first.strip(), prohibits)
            if kind == "frame":
                lead_in += content
            elif not is_led:
                lead_in = content if content.rstrip(" *_\r\n").endswith(":") else ""
        position, index = position + len(content), index + count


def _extent(lines: list[str], index: int, in_examples: bool) -> int:
    """How many lines belong with this one: a code block, a wrapped sentence, an item's sub-items."""
    first, end = lines[index], index + 1
    if not first.strip() or HEADING.match(first):
        return 1
    if fence := FENCE.match(first):
        while end < len(lines) and not lines[end].strip().startswith(fence[1]):
            end += 1
        return min(end + 1, len(lines)) - index
    item = LIST_ITEM.match(first)
    while end < len(lines) and lines[end].strip() and not HEADING.match(lines[end]):
        line, previous = lines[end], lines[end - 1].rstrip()
        nested = bool(item) and len(line) - len(line.lstrip()) > len(first) - len(first.lstrip())
        wrapped = len(previous) >= WRAPPED_FROM and previous[-1] not in ".!?:|>" and not LIST_ITEM.match(line)
        if not (in_examples or nested or (wrapped and not FENCE.match(line))):
            break
        end += 1
    return end - index


def _sections(text: str, blocks: list[Passage]) -> Iterator[Passage]:
    for index, heading in enumerate(blocks):
        if heading.kind != "heading":
            continue
        members = [heading]
        for block in blocks[index + 1 :]:
            if block.kind == "heading" and _level(block) <= _level(heading):
                break
            members.append(block)
        is_everything = len(members) == len(blocks)
        if not is_everything and not any(member.kind == "example" for member in members):
            following = index + len(members)
            end = blocks[following].start if following < len(blocks) else len(text)
            title = heading.title.lstrip("# ")
            yield Passage(heading.start, end, "section", title, any(member.prohibits for member in members))


def _level(heading: Passage) -> int:
    return len(heading.title) - len(heading.title.lstrip("#"))
