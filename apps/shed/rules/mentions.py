"""Whether other texts speak of the same thing as a passage does."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

from apps.core.words import WORD, stem
from apps.corrections.rules.vocabulary import EMPTY

CODE = re.compile(r"`([^`\n]{4,80})`")
FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,100}\.\w+")
HANDLE = re.compile(r"@[\w-]+(?:\.[\w-]+)*")
RULES_PATH = re.compile(r"\.(?:claude/rules|cursor/rules|github/instructions)[\w/.-]*")
COMMON_FROM = 200  # a word that this many texts have tells nothing, and would slow every look-up
_stem = lru_cache(50_000)(stem)


def terms_of(text: str) -> frozenset[str]:
    return frozenset(map(_stem, WORD.findall(text.lower()))) - EMPTY


def _pointers(text: str) -> list[str]:
    return [*HANDLE.findall(text), *(path.rstrip("./") for path in RULES_PATH.findall(text))]


class Mentions:
    """Answers with the positions of the texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def naming(self, path: str) -> set[int]:
        return self._with_file.get(path.rpartition("/")[2], set())

    def calling(self, path: str) -> set[int]:
        """The texts that point to a rule without its file's name: as @name, or by a folder that holds it."""
        own = RULES_PATH.search(path)
        parts = own[0].split("/") if own else []
        folders = ["/".join(parts[:depth]) for depth in range(2, len(parts) + 1)]
        handle = "@" + path.rpartition("/")[2].rpartition(".")[0].removesuffix(".instructions")
        return {position for key in (handle, *folders) for position in self._with_pointer.get(key, ())}

    def about(self, passage: str) -> set[int]:
        """The texts with at least half of its telling words, or all the words of one of its code spans."""
        terms = self._telling(passage)
        found = self._sharing(terms, max(min(2, len(terms)), (len(terms) + 1) // 2))
        for code in map(self._telling, CODE.findall(passage)):
            found |= self._sharing(code, len(code))
        return found

    def _telling(self, text: str) -> list[str]:
        return [term for term in terms_of(text) if len(self._with_term.get(term, ())) < COMMON_FROM]

    def _sharing(self, terms: list[str], least: int) -> set[int]:
        shared = Counter(number for term in terms for number in self._with_term.get(term, ()))
        return {number for number, count in shared.items() if count >= least}

    @cached_property
    def _with_term(self) -> dict[str, set[int]]:
        return self._index(terms_of)

    @cached_property
    def _with_file(self) -> dict[str, set[int]]:
        return self._index(FILE_NAME.findall)

    @cached_property
    def _with_pointer(self) -> dict[str, set[int]]:
        return self._index(_pointers)

    def _index(self, keys_of: Callable[[str], Iterable[str]]) -> dict[str, set[int]]:
        index = defaultdict(set)
        for position, text in enumerate(self._texts):
            for key in keys_of(text):
                index[key].add(position)
        return index
