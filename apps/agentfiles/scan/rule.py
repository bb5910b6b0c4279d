"""A pattern over one statement in lower case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from apps.agentfiles.scan.findings import Severity

# Every repetition in a pattern has an upper bound, which is what keeps the scan linear.
ARGUMENTS = r"[^\n|;&`]{0,300}?"  # the rest of one command
WORDS = r"(?:[^\n.;!?]|\.(?=\S)){0,80}?"  # a little further in one sentence


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    message: str
    keywords: str  # separated by commas; only statements that hold one are tried
    source: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)

    def matches(self, text: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match in `text`, which holds one statement a line, after the offset of its statement."""
        statements = {span for keyword in self.keywords.split(",") for span in _lines_with(keyword, text)}
        for start, end in sorted(statements):
            for match in self.pattern.finditer(text, start, end):
                yield start, match


def _lines_with(keyword: str, text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (position := text.find(keyword, end)) >= 0:
        end = text.find("\n", position)
        if end < 0:
            end = len(text)
        yield text.rfind("\n", 0, position) + 1, end
