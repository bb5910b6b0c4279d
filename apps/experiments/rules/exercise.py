"""When a steady score is a reason to remove text. `prune` and `shed` both ask here.

A score holds without a rule that is useless, and also without a rule that no case puts to the test. So each
sentence that goes needs evidence of its own: a case that speaks of it, or a copy of it that stays. Neither
counts in a file that the cases cannot judge, which the caller learns by removing all of it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from functools import lru_cache

from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.markdown import LIST_MARKER, list_marker
from apps.agentfiles.memory.entries import markdown_entries
from apps.agentfiles.places import classify
from apps.cases.case import Case
from apps.core.similarity import containment
from apps.core.text import listed, unix_newlines
from apps.core.words import WORD, stem
from apps.search.scores import Direction
from apps.trials.types import Results

SENTENCE_BREAK = re.compile(rf"(?<=[.!?。])\s+|\n(?={LIST_MARKER.pattern})")
WINDOW = 60  # words of a case that count together, since a long case has half the words of anything
SHORTEST_COPY = 5  # words; "Needs approval." means something else under each heading
_FUNCTION_WORDS = """
a an the this that these those it its they them their there i me my we us our you your is are was were be been
do does did have has had can could should would will shall must may might and or but so if then as of to in on
at by for from with into about over under up out off when what which who how all any each every some also too
always please
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


class Ground(StrEnum):
    """Why text may go although the score is no better without it."""

    EXERCISED = "exercised"
    DUPLICATE = "duplicate"
    STALE = "stale"
    DISUSE = "disuse"


class Exercise:
    """What the cases speak of. `results` are theirs with the text still in place."""

    def __init__(self, cases: Iterable[Case], results: Results, direction: Direction) -> None:
        self._windows: list[set[str]] = []
        for case in cases:
            # A case that already fails outright could not show a loss.
            if case.id in results and not direction.at_floor({case.id: results[case.id].score}):
                # Its answer is left out: one that follows a rule does not show that the score checks it.
                fields = [value for name, value in case.fields.items() if name != "id"]
                terms = _terms(" ".join(_leaves(fields)))
                self._windows += [set(terms[at : at + WINDOW]) for at in range(0, len(terms), WINDOW // 2)]

    def ground(self, text: str, *, prohibits: bool, copies: Iterable[str]) -> Ground | None:
        """`copies` are the texts that an agent will still read whenever it would have read this one."""
        own = sentences(text)
        repeated = own & frozenset().union(*map(sentences, copies))
        if sum(len(sentence.split()) for sentence in repeated) < SHORTEST_COPY:
            repeated = frozenset()
        if own and own == repeated:
            return Ground.DUPLICATE
        # A case can share a prohibition's words and never tempt anyone to break it.
        if own and not prohibits and all(map(self._speaks_of, own - repeated)):
            return Ground.EXERCISED
        return None

    def _speaks_of(self, sentence: str) -> bool:
        """One case has most of its words, and all of its numbers: $20 does not test a limit of $500."""
        terms = set(_terms(sentence))
        numbers = set(filter(str.isdigit, terms))
        return any(numbers <= window and containment(terms, window) > 0.5 for window in self._windows)


def copies_for(path: str, original: str, remaining: Mapping[str, str]) -> list[str]:
    """Of the files as they will be, those that an agent reads whenever it would have read `path`.

    Codex never reads CLAUDE.md, so what that file says is no reason to take anything from AGENTS.md.
    """
    own = classify(path)
    own_kind, own_agents, own_folder = (own.kind, own.agents, own.folder) if own else ("", (), "")

    def stands_in(other: str) -> bool:
        classification = classify(other)
        kind, agents, folder = (
            (classification.kind, classification.agents, classification.folder)
            if classification
            else ("", (), "")
        )
        if not set(own_agents) <= set(agents) or folder not in ("", own_folder):
            return False
        if kind == "rule":  # its frontmatter says when it loads
            return split_frontmatter(remaining[other]).head == split_frontmatter(original).head
        # A skill is read on demand, so it can replace a whole twin but no part of another file.
        return kind == "instructions" or (kind == own_kind and path not in remaining)

    return [text for other, text in remaining.items() if other == path or stands_in(other)]


def cannot_judge(*paths: str) -> str:
    if len(paths) == 1:
        return f"These cases cannot judge {paths[0]}: removing all of it changes nothing."
    return f"These cases cannot judge {listed(paths)}: removing any of them whole changes nothing."


@lru_cache(maxsize=2_000)
def sentences(text: str) -> frozenset[str]:
    """Without headings, list markers, capitals or line breaks, so that a copy compares equal."""
    entries = markdown_entries(unix_newlines(text), "")
    pieces = (piece for entry in entries for piece in SENTENCE_BREAK.split(entry.text))
    plain = (" ".join(_without_marker(piece).casefold().split()).rstrip(".") for piece in pieces)
    return frozenset(filter(WORD.search, plain))


def _without_marker(piece: str) -> str:
    marker = list_marker(f"{piece} ")  # the break after "1." leaves a marker by itself
    return piece[len(marker) :]


def _terms(text: str) -> list[str]:
    words = (word for word in WORD.findall(text.casefold()) if word not in FUNCTION_WORDS)
    return [word if word.isdigit() else stem(word) for word in words]


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield str(value)
