"""What is wrong with a tree's files."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from apps.agentfiles.filecache import MOST_BYTES
from apps.agentfiles.inventory import AgentFile
from apps.agentfiles.memory.stores import Store
from apps.core.errors import InputError
from apps.core.text import Decoded
from apps.repos.confined import inside
from apps.vetting.skill.assess import UNSEEN, assess
from apps.vetting.skill.files import TEXT_SUFFIXES, SkillFolder, read_skill
from apps.vetting.verdict import Observation, Suppression, label

Kind = Literal["invalid", "risk", "overflow", "unscanned"]
Suppressions = Callable[[str], Sequence[Suppression]]  # for a skill's folder
# The parts of a violation's message that change while it stays the same: counts, a value, a folder's name.
PARTICULARS = re.compile(r'\d[\d,]*|: ".*"$|, `.*`\.$')
LFS_POINTER = "version https://git-lfs.github.com/spec/"


@dataclass(frozen=True)
class Fault:
    kind: Kind
    path: str
    line: int
    message: str
    marks: frozenset[str]  # what it consists of, in terms that outlast a move to another line
    size: float = 0  # of a store, as a share of its budget
    locations: Sequence[str] = ()  # where agents find a skill
    is_new: bool = True

    @property
    def is_of_a_skill(self) -> bool:
        return self.kind != "overflow"


def faults_in(
    root: Path,
    skills: Sequence[AgentFile],
    stores: Sequence[Store],
    suppressions: Suppressions,
    left_out: Collection[Path] = (),
) -> list[Fault]:
    return [*_invalid(skills), *_vetted(root, skills, suppressions, left_out), *overflowing(root, stores)]


def _as_far_as_legible(root: Path, store: Store) -> Store:
    """As much of the store as can be read, since an agent also loads a file that is huge or not UTF-8."""
    with suppress(InputError, OSError):
        path = inside(root, store.path)
        if path.is_file():
            with path.open("rb") as file:
                text = file.read(MOST_BYTES).decode(errors="replace").replace("\ufffd", "?")
            return replace(store, saved=Decoded(text))
    return store


def _invalid(skills: Sequence[AgentFile]) -> Iterator[Fault]:
    for skill in skills:
        for each in skill.violations:
            if each.severity == "error":
                mark = PARTICULARS.sub("", each.message)
                yield _of_skill("invalid", skill, each.line, each.message, [mark])


def _vetted(
    root: Path, skills: Sequence[AgentFile], suppressions: Suppressions, left_out: Collection[Path]
) -> Iterator[Fault]:
    for skill in skills:
        folder = posixpath.dirname(skill.path)
        try:
            read = read_skill(root / folder, root, left_out)
            assessment = assess(read, suppressions=suppressions(folder or "."))
        except InputError as error:
            if not skill.errors:  # or else a skill could pass by being impossible to scan
                message = f"It could not be vetted: {error.cause}"
                yield _of_skill("invalid", skill, 1, message, ["not vetted"])
            else:
                yield _unscanned(skill, folder or ".", error.cause)
            continue
        for file in read.files:
            if file.skipped in UNSEEN:
                yield _unscanned(skill, posixpath.join(folder, file.path), file.skipped)
            elif (file.text or "").startswith(LFS_POINTER) and _may_be_text(file.path):
                yield _unscanned(skill, posixpath.join(folder, file.path), "a pointer to Git LFS")
        if assessment.blocked_for == "risk":
            high = [each for each in assessment.standing_findings if each.severity == "high"]
            places = ", ".join(dict.fromkeys(f"{each.path}:{each.line}" for each in high[:6]))
            message = f"{', '.join(map(label, assessment.risks_found))}. See {places}."
            yield _of_skill("risk", skill, 1, message, [*_marks(read, high)])


def _unscanned(skill: AgentFile, path: str, reason: str) -> Fault:
    return Fault("unscanned", path, 1, reason, frozenset(), locations=skill.locations)


def _may_be_text(path: str) -> bool:
    return posixpath.splitext(path)[1].lower() in ("", *TEXT_SUFFIXES)


def _marks(skill: SkillFolder, findings: Sequence[Observation]) -> Iterator[str]:
    """Identifies each finding by its rule and text, so it stays the same when it moves to another file.

    A second copy of the same text gets a mark of its own.
    """
    lines, seen = {path: text.split("\n") for path, text in skill.texts.items()}, Counter[str]()
    for each in findings:
        words = lines.get(each.path, [])[each.line - 1 : max(each.line, each.end_line)]
        mark = "\n".join([each.rule, *words])
        seen[mark] += 1
        yield f"{seen[mark]} {mark}"


def _of_skill(kind: Kind, skill: AgentFile, line: int, message: str, marks: list[str]) -> Fault:
    """A fault that counts the agents that load the skill, so that installing it for one more is new."""
    return Fault(
        kind, skill.path, line, message, frozenset([*marks, *skill.agents]), locations=skill.locations
    )


def overflowing(root: Path, stores: Sequence[Store]) -> Iterator[Fault]:
    """A fault for each limit that a store exceeds. It can shrink against one and grow against another."""
    for store in stores:
        for usage in (_as_far_as_legible(root, store) if store.problem else store).usages:
            if usage.first_over:
                budget = usage.budget
                counted = ", with the files above it," if budget.spent else ""
                at_least = "at least " if store.problem else ""
                whose = f"{budget.agent}'s" if budget.agent else "a topic file's"
                used = f"{at_least}{usage.used:,} {budget.unit}"
                message = f"It has{counted} {used}, and {whose} limit is {budget.limit:,}."
                marks = frozenset([f"{whose} {budget.unit}"])
                yield Fault("overflow", store.path, usage.first_over, message, marks, usage.share)
