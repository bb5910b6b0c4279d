"""What the checks of one review share: its stores, and what has been found and planned so far."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from apps.agentfiles.memory.entries import Entry
from apps.agentfiles.memory.stores import Store
from apps.memory.rules.findings import Check, Part, ReviewFinding, Step, cite
from apps.memory.rules.rewriting import Editor
from apps.targets.surface import ends_fixed, fixed_lines

END = 0  # stands for the line of what is appended


@dataclass(frozen=True)
class Rejection:
    """Text that the content scan kept out."""

    text: str
    reason: str
    session_id: str = ""


class Draft:
    def __init__(self, stores: Sequence[Store], declined: Collection[str] = ()) -> None:
        """`declined` holds the keys of parts that a person turned down."""
        self.stores = {store.path: store for store in stores}
        self.editors = {store.path: Editor(store) for store in stores}
        self.findings: list[ReviewFinding] = []
        self.parts: list[Part] = []
        self.rejections: list[Rejection] = []
        self._declined = declined
        self._changed: set[tuple[str, int]] = set()
        self._suggested: set[tuple[str, int]] = set()
        self._held: set[tuple[str, int]] = set()
        self._fixed = {place for store in stores for place in _fixed_places(store)}

    def entries(self) -> Iterator[tuple[Store, Entry]]:
        return ((store, entry) for store in self.stores.values() for entry in store.entries)

    def report(self, check: Check, entry: Entry, message: str, *evidence: str, line: int = 0) -> None:
        first, last = (line, line) if line else (entry.line, entry.end_line)
        self.findings.append(ReviewFinding(check, entry.path, first, last, message, (cite(entry), *evidence)))

    def step(self, entry: Entry, new: str = "") -> Step:
        return self.editors[entry.path].step(entry, new)

    def hold(self, entry: Entry) -> None:
        """Keeps later checks from copying, merging or promoting an entry that is in doubt."""
        self._held.add((entry.path, entry.line))

    def is_free(self, entry: Entry) -> bool:
        place = (entry.path, entry.line)
        return place not in self._held and place not in self._changed

    def is_movable(self, entry: Entry) -> bool:
        """A table's row stays with its header."""
        place = (entry.path, entry.line)
        is_taken = place in self._held or place in self._suggested or place in self._fixed
        return not is_taken and not entry.text.startswith("|")

    def offer(self, part: Part) -> None:
        """No two parts change one entry, so any choice of them can be applied. Suggested ones win."""
        places = _places(part)
        taken = self._suggested if part.suggested else self._changed
        if part.key in self._declined or not taken.isdisjoint(places) or self._touches_fixed(part):
            return
        if not self._changed.isdisjoint(places):
            self.parts = [each for each in self.parts if places.isdisjoint(_places(each))]
        self._changed |= places
        self._suggested |= places if part.suggested else set()
        self.parts.append(part)

    def _touches_fixed(self, part: Part) -> bool:
        appended = {(step.path, END) for step in part.steps if not step.old}
        return not self._fixed.isdisjoint(_places(part) | appended)


def _places(part: Part) -> set[tuple[str, int]]:
    return {(step.path, step.line) for step in part.steps if step.old and step.old != step.new}


def _fixed_places(store: Store) -> Iterator[tuple[str, int]]:
    if ends_fixed(store.text):
        yield store.path, END
    if fixed := fixed_lines(store.text):
        for entry in store.entries:
            if not fixed.isdisjoint(range(entry.line, entry.end_line + 1)):
                yield entry.path, entry.line


def owner_of(store: Store) -> str:
    """Who alone reads a memory store: one sub-agent, or Hermes. Empty for the repository's main agent."""
    if store.kind == "hermes":
        return "Hermes"
    folder = store.path.partition("agent-memory")[2].split("/")
    return posixpath.join("agent-memory", folder[1]) if len(folder) > 2 else ""


def is_about_repository(store: Store) -> bool:
    """Hermes's own home holds one memory for all of a user's projects."""
    return not (store.kind == "hermes" and store.is_outside)
