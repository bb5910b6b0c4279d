"""How iEvo ties a file to its overlay: no agent loads one unless a marked block tells it to."""

import re

FOLDER = ".ievo/evolution"
PROJECT_OVERLAY = f"{FOLDER}/project.md"
START, END = "<!-- ievo:start -->", "<!-- ievo:end -->"
UNNAMED = ""  # stands for a block that gives no path, which is taken to mean the file's own overlay

_MARK = re.compile(r"<!--\s*ievo:(start|end)\s*-->")
_PATH = re.compile(r"\.ievo/evolution/[^`\n]{0,300}?\.md(?![\w-]|\.\w)")


def overlays_named(text: str) -> frozenset[str]:
    """The overlay paths that the text's blocks point at."""
    pieces = _MARK.split(text)
    blocks = (block for mark, block in zip(pieces[1::2], pieces[2::2], strict=True) if mark == "start")
    return frozenset(path for block in blocks for path in _PATH.findall(block) or [UNNAMED])
