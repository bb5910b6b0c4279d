"""Tells a Markdown file's prose from its fenced code."""

import re
from collections.abc import Sequence

_FENCE = re.compile(r" {0,3}(`{3,}+(?=[^`]*$)|~{3,})(.*)")


def prose_lines(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Lines outside fences, with their indexes. A fence that never closes hides nothing."""
    prose, unclosed = _scan(lines)
    return prose if unclosed is None else [*prose, *enumerate(lines[unclosed + 1 :], unclosed + 1)]


def has_open_fence(lines: Sequence[str]) -> bool:
    return _scan(lines)[1] is not None


def _scan(lines: Sequence[str]) -> tuple[list[tuple[int, str]], int | None]:
    prose, fence, opened_at = [], "", None
    for index, line in enumerate(lines):
        mark = _FENCE.match(line)
        if fence:
            if mark and mark[1].startswith(fence) and not mark[2].strip():
                fence, opened_at = "", None
        elif mark:
            fence, opened_at = mark[1], index
        else:
            prose.append((index, line))
    return prose, opened_at
