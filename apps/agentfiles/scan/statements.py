"""Text laid out as one statement a line, so that wrapping or disguising a command does not hide it."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass

from apps.agentfiles.markdown import fenced_lines, list_marker
from apps.agentfiles.scan.invisible import HIDDEN

COMMENT = ("#", "//", "/*", "* ", "rem ")
BAN_HEADING = re.compile(
    r"[#*_ ]*(?:never|do not|don't|don'ts|avoid|forbidden|prohibited|blocked|banned|red flags|you must not)\b"
    r"(?! (?:forget|skip))[\w *_-]{0,40}:?[*_]*$"
)
# Cyrillic and Greek letters that pass for Latin ones, and typographic quotes.
LOOKALIKES = str.maketrans("аеорсухіѕјοαινρ‘’“”", "aeopcyxisjoaivp''\"\"")


@dataclass(frozen=True)
class Line:
    offset: int
    last: int  # the number of the line where its statement ends
    is_prose: bool
    under_ban: bool  # an item of a list headed "Never:" or the like


class Statements:
    def __init__(self, text: str, *, prose: bool) -> None:
        rows = [plain(row) for row in text.split("\n")]
        in_prose = _prose_rows(rows) if prose else [False] * len(rows)
        joined = [_goes_on(rows, in_prose, index) for index in range(len(rows))]
        pieces = [
            row.removesuffix("\\").rstrip() + " " if goes_on else row + "\n"
            for row, goes_on in zip(rows, joined, strict=True)
        ]
        self.text = "".join(pieces)
        self._lines: list[Line] = []
        offset, last, banned = 0, 0, False
        for index, row in enumerate(rows):
            last = max(last, index)
            while joined[last]:
                last += 1
            is_item = bool(list_marker(row)) or row.startswith("| ")
            if row and not is_item:
                banned = in_prose[index] and bool(BAN_HEADING.match(row))
            is_prose = in_prose[index] or row.startswith(COMMENT)
            self._lines.append(Line(offset, last + 1, is_prose, banned and is_item))
            offset += len(pieces[index])

    def at(self, offset: int) -> tuple[int, Line]:
        """The line that holds an offset of `text`, after its number."""
        number = bisect_right(self._lines, offset, key=lambda line: line.offset)
        return number, self._lines[number - 1]


def plain(row: str) -> str:
    if row.isascii():
        return " ".join(row.lower().split())
    # Sign by sign: normalising a long run of combining marks at once is quadratic.
    signs = "".join(unicodedata.normalize("NFKC", sign) for sign in HIDDEN.sub("", row))
    return " ".join(signs.lower().translate(LOOKALIKES).split())


def _prose_rows(rows: list[str]) -> list[bool]:
    code = fenced_lines([row.lstrip("> ") for row in rows], unclosed=True)  # code may stand in a quotation
    return [index not in code for index in range(len(rows))]


def _goes_on(rows: list[str], in_prose: list[bool], index: int) -> bool:
    row = rows[index]
    if index + 1 == len(rows) or not row or not rows[index + 1]:
        return False
    if row.endswith(("\\", "&&")) or (row.endswith("|") and not row.startswith("|")):
        return True
    following = rows[index + 1]
    wrapped = row[-1].isalpha() and row[0] != "#" and following[0].isalpha()
    is_command_or_field = following.startswith(("curl ", "wget ", "sudo ", "rm ")) or ": " in following[:30]
    return in_prose[index] and in_prose[index + 1] and wrapped and not is_command_or_field
