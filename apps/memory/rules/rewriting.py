"""Carries out steps on a store's text. Every line that no step names keeps its bytes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from apps.agentfiles.markdown import headings
from apps.agentfiles.memory.entries import SECTION_SIGN, Entry, spare_signs
from apps.agentfiles.memory.stores import Store
from apps.core.text import ended_lines
from apps.memory.rules.findings import Step


class Editor:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._alike: dict[str, list[Entry]] = defaultdict(list)
        self._occurrence: dict[int, int] = {}
        for entry in store.entries:
            self._occurrence[entry.line] = len(self._alike[entry.text])
            self._alike[entry.text].append(entry)

    def step(self, entry: Entry, new: str) -> Step:
        return Step(entry.path, entry.text, new, entry.line, self._occurrence[entry.line])

    def can(self, step: Step) -> bool:
        return not self.store.problem and (
            not step.old or step.occurrence < len(self._alike.get(step.old, ()))
        )

    def rewritten(self, steps: Iterable[Step]) -> str:
        """With the file's own line ends."""
        rows: list[str | None] = list(ended_lines(self.store.saved.text))
        added = []
        for step in steps:
            if not step.old:
                if step.new not in self._alike:  # several parts may need the same line
                    added.append(step.new)
            elif step.new != step.old:
                entry = self._alike[step.old][step.occurrence]
                span = range(entry.line - 1, entry.end_line)
                rows[span.start : span.stop] = [None] * len(span)
                rows[span.start] = self._written(step.new) or None
        if self.store.kind == "hermes":
            for index in spare_signs(rows) if None in rows else ():
                rows[index] = None
        else:
            _drop_emptied_headings(self.store.lines, rows)
        return self._with_added(_without_spare_blanks(rows), list(dict.fromkeys(added)))

    def _with_added(self, text: str, added: Sequence[str]) -> str:
        newline, original = self.store.saved.newline, self.store.saved.text
        pieces = [text + newline if text and not text.endswith(("\n", "\r")) else text]
        filled = bool(text.strip())
        last_line = text.rstrip().rpartition("\n")[2]
        for new in added:
            if self.store.kind == "hermes":
                lead = f"{SECTION_SIGN}\n" if filled and last_line != SECTION_SIGN else ""
            else:
                in_list = last_line.startswith(("- ", "  ")) and new.startswith("- ")
                lead = "\n" if filled and not in_list and not pieces[-1].endswith(newline * 2) else ""
            pieces.append(self._written(lead + new))
            filled, last_line = True, new.rpartition("\n")[2]
        unended = original and not original.endswith(("\n", "\r"))
        return "".join(pieces).removesuffix(newline) if unended else "".join(pieces)

    def _written(self, text: str) -> str:
        return f"{text}\n".replace("\n", self.store.saved.newline) if text else ""


def reverted(before: str, after: str, current: str) -> str:
    """Takes back the change from `before` to `after`, and keeps every line written since. No conflicts."""
    if current == after:
        return before
    old, new, now = (ended_lines(text) for text in (before, after, current))
    survivors = {
        start + offset: place + offset
        for start, place, size in _matcher(new, now).get_matching_blocks()
        for offset in range(size)
    }
    dropped: set[int] = set()
    restored: dict[int, list[str]] = defaultdict(list)
    anchor = -1
    for tag, start, stop, old_start, old_stop in _matcher(new, old).get_opcodes():
        places = [survivors[index] for index in range(start, stop) if index in survivors]
        if tag != "equal":
            dropped.update(places)
            restored[places[0] - 1 if places else anchor] += old[old_start:old_stop]
        anchor = places[-1] if places else anchor
    rows = restored[-1]
    for place, row in enumerate(now):
        rows += ([] if place in dropped else [row]) + restored[place]
    newline = "\r\n" if "\r\n" in current else "\n"
    return "".join(row if row.endswith(("\n", "\r")) else row + newline for row in rows[:-1]) + "".join(
        rows[-1:]
    )


def _matcher(first: Sequence[str], second: Sequence[str]) -> "SequenceMatcher[str]":
    one, other = ([row.rstrip("\r\n") for row in rows] for rows in (first, second))
    return SequenceMatcher(None, one, other, autojunk=len(first) + len(second) > 2000)


def _drop_emptied_headings(lines: Sequence[str], rows: list[str | None]) -> None:
    """The title stays, and so does a heading that had nothing under it before."""
    levels = {index: heading.level for index, heading in headings(lines)}
    lost, kept, next_level = False, False, 0
    for index in reversed(range(len(lines))):
        if index not in levels:
            lost = lost or rows[index] is None
            kept = kept or bool((rows[index] or "").strip())
            continue
        level = levels[index]
        if lost and not kept and level > 1 and level >= next_level:
            rows[index] = None
        else:
            next_level = level
        lost = kept = False


def _without_spare_blanks(rows: Sequence[str | None]) -> str:
    kept: list[str] = []
    after_removal = False
    for row in rows:
        if row is None:
            after_removal = True
        elif row.strip() or not after_removal or (kept and kept[-1].strip()):
            kept.append(row)
            after_removal = after_removal and not row.strip()
    if after_removal and kept and not kept[-1].strip():
        kept.pop()
    return "".join(kept)
