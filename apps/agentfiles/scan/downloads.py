"""A file that one command downloads and a later one runs."""

import re
from collections.abc import Iterator
from itertools import pairwise

from apps.agentfiles.scan.commands import FETCH, FETCHERS, SHELL
from apps.agentfiles.scan.rule import Rule

# These two only locate statements. What is reported is a pair of them about one file.
FETCHES = Rule("remote_code.saved", "high", "", FETCHERS, rf"{FETCH} [^\n;&|`]{{1,400}}")
RUNS = Rule(
    "remote_code.saved",
    "high",
    "Runs a file that an earlier command downloaded.",
    "sh ,python,node ,source ,./,/tmp/",
    rf"(?:(?<![\w.-])(?:{SHELL}|python3?|node|source) [\"']?|(?:(?<![^\n`])|[;&] ?|sudo )(?=\./|/tmp/))"
    r"(?P<file>[\w$~/.{}-]{1,120})",
)
SAVE_AS = re.compile(r">|-[a-z]{0,6}o|--output(?:-document)?|-outfile")
CHECKSUM = re.compile(r"\bsha(?:256|512)?sum [^\n]{0,40}?(?:-c|--check)\b|\bgpg --verify")


def runs_of_downloads(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """As Rule.matches gives them. A checksum test between the download and the run pins the file."""
    fetched: dict[str, int] = {}
    for _, match in FETCHES.matches(text):
        for previous, word in pairwise(match[0].split()):
            if "://" in word or word.startswith(">") or SAVE_AS.fullmatch(previous):
                fetched.setdefault(_file_name(word), match.start())
    if not fetched:
        return
    checks = (check.start() for check in CHECKSUM.finditer(text))
    latest_check, next_check = -1, next(checks, len(text))
    for start, match in RUNS.matches(text):
        while next_check < match.start():
            latest_check, next_check = next_check, next(checks, len(text))
        name = _file_name(match["file"])
        if name[:1] not in ("", "-") and latest_check < fetched.get(name, -1) < match.start():
            yield start, match


def _file_name(word: str) -> str:
    return word.strip("\"'>.").rpartition("/")[2]
