"""Joins the editable surface with the inventory's flags."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from apps.agentfiles.markdown import is_prose
from apps.core.text import one_line
from apps.experiments.rules.exercise import Ground
from apps.repos.objects import Blob
from apps.shed.rules.components import (
    ENTRY,
    FILE,
    HOOK,
    Component,
    components_of,
    entries_in,
    hooks_titled,
    readable,
)
from apps.shed.rules.flags import Flag, doubled_lines

UNFLAGGED = {"file": "A file of the editable surface.", "section": "A section of an editable file."}


@dataclass(frozen=True)
class Candidate:
    component: Component
    flags: tuple[Flag, ...] = ()
    obstacle: str = ""  # why its removal cannot be measured

    @property
    def reason(self) -> str:
        return " ".join(flag.reason for flag in self.flags) or UNFLAGGED[self.component.kind]

    @property
    def ground(self) -> Ground | None:
        return next((flag.ground for flag in self.flags if flag.ground), None)


def candidates(files: Mapping[str, Blob], flags: Sequence[Flag], not_editable: str) -> list[Candidate]:
    """`files` are the editable ones. Whole files come first, and then the most flagged and the largest."""
    flagged: dict[Component, list[Flag]] = {
        component: [] for path, blob in files.items() for component in components_of(path, blob)
    }
    flags = [*flags, *_doubled(files, flags)]
    by_text = defaultdict(list)
    for component in flagged:
        by_text[component.path, component.text if component.lines else ""].append(component)
    blocked: dict[Component, list[Flag]] = defaultdict(list)
    for flag in (each for each in flags if each.hook):
        copies = hooks_titled(flag.path, files[flag.path], flag.hook) if flag.path in files else []
        flagged.update({copy: [flag] for copy in copies})
        if not copies:
            blocked[Component(flag.path, HOOK, flag.hook)] = [flag]
    for flag in (each for each in flags if not each.hook):
        matches = by_text[flag.path, flag.quote]
        if not matches and flag.quote and flag.path in files:
            matches += entries_in(flag.path, files[flag.path], flag.quote)
        # Of equal texts in one file, the nearest: the working tree's lines may have moved since the commit.
        if match := min(matches, key=lambda each: abs(each.line - flag.line), default=None):
            flagged.setdefault(match, []).append(flag)
        else:
            blocked[_outside(flag)].append(flag)
    found = [Candidate(component, tuple(its)) for component, its in flagged.items()]
    found.sort(
        key=lambda each: (each.component.path, each.component.line), reverse=True
    )  # a copy comes later
    found.sort(key=lambda each: (_depth(each.component), -len(each.flags), -each.component.tokens))
    return found + [
        Candidate(component, tuple(its), _why_fixed(component) if component.path in files else not_editable)
        for component, its in blocked.items()
    ]


def _doubled(files: Mapping[str, Blob], flags: Sequence[Flag]) -> Iterator[Flag]:
    """The lines that repeat the one above, unless the inventory has flagged them as duplicates already."""
    known = {(flag.path, flag.quote) for flag in flags if flag.kind == "duplicate"}
    for path, blob in files.items():
        if is_prose(path) and (saved := readable(blob)):
            yield from (flag for flag in doubled_lines(path, saved.text) if (path, flag.quote) not in known)


def _why_fixed(component: Component) -> str:
    if component.kind == HOOK:
        return "It is not committed, or its file is not plain JSON in the place where an agent looks."
    return "Boundary markers fix it, or it is not committed."


def _depth(component: Component) -> int:
    return (FILE, "section", ENTRY, HOOK).index(component.kind)


def _outside(flag: Flag) -> Component:
    if not flag.quote:
        return Component(flag.path)
    lines = range(flag.line - 1, flag.line + flag.quote.count("\n"))
    return Component(flag.path, ENTRY, one_line(flag.quote).lstrip("-*+ "), tuple(lines), flag.quote)
