"""How iEvo ties a file to its overlay: no agent loads one unless a marked block tells it to."""

import re
from itertools import accumulate, pairwise

from apps.agentfiles.markdown import prose_lines

FOLDER = ".ievo/evolution"
PROJECT_OVERLAY = f"{FOLDER}/project.md"
START, END = "<!-- ievo:start -->", "<!-- ievo:end -->"
UNNAMED = ""  # stands for a block that gives no path, which is taken to mean the file's own overlay

_MARK = re.compile(r"`[^`]*`|<!--\s*ievo:(start|end)\s*-->")
_PATH = re.compile(r"\.ievo/evolution/[^`\n]{0,300}?\.md(?![\w-]|\.\w)")


def overlays_named(text: str) -> frozenset[str]:
    """The overlay paths that the text's blocks point at. A mark that is quoted as code starts no block."""
    if "ievo:start" not in text:
        return frozenset()
    lines = text.split("\n")
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=0))
    marks = [
        (offsets[index] + mark.end(), mark[1])
        for index, line in prose_lines(lines)
        for mark in _MARK.finditer(line)
        if mark[1]
    ]
    spans = pairwise([*marks, (len(text), "end")])
    blocks = (text[start:end] for (start, mark), (end, _) in spans if mark == "start")
    return frozenset(path for block in blocks for path in _PATH.findall(block) or [UNNAMED])
