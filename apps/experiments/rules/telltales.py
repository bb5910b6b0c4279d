"""Stretches of text that are too particular for two writers to arrive at by chance.

They show that text was copied, whole or in part. Nothing here can notice a paraphrase.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from apps.cases.case import TASK_FIELDS, Case
from apps.experiments.rules.overfitting import graded_fields

RUN_OF_WORDS, SHORTEST_LINE, SHORTEST_VALUE, LONGEST = 6, 20, 4, 200
LONG_CODE = 16
LABEL_USES = 3  # two cases may well expect one customer's name
# These fields say how a case is used or graded, in words that are Overgraft's or promptfoo's.
# A task's commits and tests are in the repository's history, so they are not private either.
STRUCTURE = frozenset(("split", "type", "metric", "linked", "included", "fault", *TASK_FIELDS))
# Chinese and Japanese put no space between words, so there each character counts as a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_PARTICULARS = (
    re.compile(r"(?<![\d.])\d(?:[ -]?\d){8,40}"),  # a card, account or telephone number
    re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"),
)
_CODE = re.compile(r"\b(?=[a-zA-Z]{0,99}\d)(?=\d{0,99}[a-zA-Z])[a-zA-Z\d]{8,200}")  # or a password
_LONG_WORD = re.compile(r"\b[a-zA-Z]{18,200}")
_RECORDS = re.compile(
    r"\.(?:env|[ct]sv|jsonl|ndjson|sql|ini|netrc|pgpass|tfvars)\b|\.envrc|secret|credential|password", re.I
)


def telltales(text: str) -> set[str]:
    """Each is a piece of one line, exactly as it is written there."""
    found = long_telltales(text)
    for line in text.splitlines():
        words = list(_WORD.finditer(line))
        if 1 < len(words) < RUN_OF_WORDS and words[-1].end() - words[0].start() >= SHORTEST_LINE:
            found.add(line[words[0].start() : words[-1].end()])
        for first, second in pairwise(words):
            pair = line[first.start() : second.end()]
            if first[0].istitle() and second[0].istitle() and pair == f"{first[0]} {second[0]}":
                found.add(pair)  # a name
        found.update(_CODE.findall(line), _LONG_WORD.findall(line))
    return {each[:LONGEST] for each in found if len(each) >= SHORTEST_VALUE}


def long_telltales(text: str) -> set[str]:
    """Those that show a copy from any file. A built page has "Pull Request" and "base64url" by chance."""
    found = set()
    for line in text.splitlines():
        words = list(_WORD.finditer(line))
        for first, last in zip(words, words[RUN_OF_WORDS - 1 :], strict=False):
            found.add(line[first.start() : last.end()])
        for pattern in _PARTICULARS:
            found.update(pattern.findall(line))
        found.update(code for code in _CODE.findall(line) if len(code) >= LONG_CODE)
    return {each[:LONGEST] for each in found}


def holds_records(path: str) -> bool:
    """Whether the file's name promises people's data or credentials, where a short value is private too."""
    return bool(_RECORDS.search(posixpath.basename(path)))


def telltales_of(cases: Sequence[Case]) -> set[str]:
    """A short value counts whole, unless it is a label: a word that cases share, or a common answer."""
    uses = Counter(value for case in cases for value in {*_values([case.fields, case.implied])})
    found = set()
    for value, count in uses.items():
        found |= telltales(value)
        words = len(_WORD.findall(value))
        is_label = words == 1 and count > 1
        if 0 < words < RUN_OF_WORDS and len(value) >= SHORTEST_VALUE and not is_label:
            found.add(value)
    answers = Counter(answer for case in cases for answer in {*_values(graded_fields(case))})
    labels = [
        answer for answer, count in answers.items() if count >= LABEL_USES and not long_telltales(answer)
    ]
    wording = "\n".join(map(comparable, labels)).casefold()
    return {each for each in found if comparable(each).casefold() not in wording}


def comparable(text: str) -> str:
    """Its words alone, so that a copy is known after it was wrapped, quoted or punctuated anew.

    Each digit counts as a word, since a number may be grouped in any way.
    """
    words = _WORD.findall(re.sub(r"\d", r" \g<0> ", text))
    return f" {' '.join(words)} "


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in STRUCTURE:
                yield from _values(item)
    elif isinstance(value, list):
        for item in value:
            yield from _values(item)
    elif not isinstance(value, bool | None):
        yield str(value).strip()
