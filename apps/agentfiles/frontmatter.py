"""Finds the YAML block at the top of a Markdown file, without parsing it."""

import re
from dataclasses import dataclass

OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\r?\n|\r?\Z)", re.MULTILINE)


@dataclass(frozen=True)
class Parts:
    """The four parts join to give the file back. With no frontmatter, all of it is body."""

    opening: str
    yaml: str
    closing: str
    body: str

    @property
    def head(self) -> str:
        return self.opening + self.yaml + self.closing


def split_frontmatter(text: str) -> Parts:
    opening = OPENING.match(text)
    closing = opening and CLOSING.search(text, opening.end())
    if not opening or not closing:
        return Parts("", "", "", text)
    return Parts(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])
