"""Boundary markers: which stretches of a file may change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MARKER = re.compile(r"(?<!/)(?P<slashes>/*)overgraft:(?P<kind>fixed|editable)\b", re.IGNORECASE)
ADAPTER_BOUNDARY = "FIXED ADAPTER BOUNDARY"
BLOCK_COMMENTS = (("<!--", "-->"), ("/*", "*/"), ("{#", "#}"))

Span = tuple[int, int]


@dataclass(frozen=True)
class Marker:
    start: int
    end: int
    kind: str
    closes: bool


def editable_spans(text: str) -> list[Span]:
    """In order, and possibly empty. Markers themselves are fixed, and an unclosed one lasts to the end."""
    boundary = text.find(ADAPTER_BOUNDARY)
    limit = len(text) if boundary < 0 else text.rfind("\n", 0, boundary) + 1
    markers = list(_markers(text[:limit]))
    is_open = {"fixed": False, "editable": not any(marker.kind == "editable" for marker in markers)}
    spans, position = [], 0
    for marker in [*markers, Marker(limit, limit, "fixed", closes=False)]:
        if is_open["editable"] and not is_open["fixed"] and position <= marker.start:
            spans.append((position, marker.start))
        is_open[marker.kind] = not marker.closes
        position = marker.end
    return spans


def fixed_text(text: str) -> list[str]:
    """What lies around the editable spans. An allowed edit leaves this list as it was."""
    return [text[start:end] for start, end in _fixed_spans(text)]


def fixed_lines(text: str) -> set[int]:
    """The numbers of the lines that hold any fixed text."""
    lines: set[int] = set()
    line, position = 1, 0
    for start, end in _fixed_spans(text):
        line, position = line + text.count("\n", position, start), start
        if end > start:
            lines.update(range(line, line + text.count("\n", start, end - 1) + 1))
    return lines


def ends_fixed(text: str) -> bool:
    """Whether a line that is appended would lie in fixed text."""
    return all(end < len(text) for _, end in editable_spans(text))


def _fixed_spans(text: str) -> Iterator[Span]:
    edges = [0, *(edge for span in editable_spans(text) for edge in span), len(text)]
    return zip(edges[::2], edges[1::2], strict=True)


def _markers(text: str) -> Iterator[Marker]:
    for found in MARKER.finditer(text):
        line_start = text.rfind("\n", 0, found.start()) + 1
        line_end = text.find("\n", found.end()) + 1 or len(text)
        before, after = text[line_start : found.start()], text[found.end() : line_end]
        if before.count("`") % 2 and "`" in after:
            continue  # prose about markers
        # A comment that closes on its line can share the line with other text.
        start, end = line_start, line_end
        for opening, closing in BLOCK_COMMENTS:
            if before.rfind(opening) > before.rfind(closing) and closing in after:
                start = line_start + before.rfind(opening)
                end = found.end() + after.find(closing) + len(closing)
                break
        # Two slashes open a comment; one more, or one alone, closes the marker.
        yield Marker(start, end, found["kind"].lower(), closes=len(found["slashes"]) % 2 == 1)
