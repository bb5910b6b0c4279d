"""Texts that say the same thing in nearly the same words."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

from apps.core.similarity import jaccard, trigrams
from apps.shed.rules.mentions import CODE

ALIKE = 0.7  # the share of three-word runs that two texts have in common
MOST_COMPARED = 50  # for one run of words: more texts than this share only a template
WORD = re.compile(r"\w+(?:['’]\w+)?")
# One of these, or other code, turns a rule into another rule, however much else is the same.
DECISIVE = re.compile(r"not?|never|avoid|without|cannot|\w+n['’]t|\d+")


@lru_cache(maxsize=12)  # a page asks again about the same files
def twins(texts: tuple[str, ...]) -> Mapping[int, int]:
    """For each text that has a duplicate, the position of one."""
    words = [WORD.findall(text.casefold()) for text in texts]
    runs = [set(trigrams(each)) for each in words]
    decisive = [
        Counter([*filter(DECISIVE.fullmatch, each), *CODE.findall(text)])
        for each, text in zip(words, texts, strict=True)
    ]
    holders: dict[tuple[str, ...], list[int]] = defaultdict(list)
    found: dict[int, int] = {}
    for index, own in enumerate(runs):
        for other, _ in Counter(other for run in own for other in holders[run]).most_common(3):
            if jaccard(own, runs[other]) >= ALIKE and decisive[index] == decisive[other]:
                found[index] = other
                found.setdefault(other, index)
                break
        for run in own:
            if len(holders[run]) < MOST_COMPARED:
                holders[run].append(index)
    return found
