"""What is wrong with a tree's files, and whether the base had it already."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from apps.agentfiles.inventory import AgentFile
from apps.agentfiles.memory.stores import Store
from apps.core.errors import InputError
from apps.vetting.skill.assess import assess
from apps.vetting.skill.files import read_skill
from apps.vetting.verdict import Suppression, label

Kind = Literal["invalid", "risk", "overflow"]
Suppressions = Callable[[str], Sequence[Suppression]]  # for a skill's folder


@dataclass(frozen=True)
class Fault:
    kind: Kind
    path: str
    line: int
    message: str
    marks: frozenset[str]  # what it consists of, in terms that outlast a move to another line
    size: float = 0  # of a store, as a share of its budget
    is_new: bool = True


def invalid(skills: Sequence[AgentFile]) -> Iterator[Fault]:
    for skill in skills:
        for each in skill.violations:
            if each.severity == "error":
                mark = re.sub(r"\d[\d,]*", "", each.message)
                yield Fault("invalid", skill.path, each.line, each.message, frozenset([mark]))


def risky(root: Path, skills: Sequence[AgentFile], suppressions: Suppressions) -> Iterator[Fault]:
    for skill in skills:
        folder = posixpath.dirname(skill.path)
        try:
            assessment = assess(read_skill(root / folder, root), suppressions=suppressions(folder or "."))
        except InputError as error:
            if not skill.errors:  # or else a skill could pass by being impossible to scan
                message = f"It could not be vetted: {error.cause}"
                yield Fault("invalid", skill.path, 1, message, frozenset(["not vetted"]))
            continue
        if assessment.blocked_for == "risk":
            high = [each for each in assessment.standing_findings if each.severity == "high"]
            places = ", ".join(dict.fromkeys(f"{each.path}:{each.line}" for each in high[:6]))
            message = f"{', '.join(map(label, assessment.risks_found))}. See {places}."
            yield Fault("risk", skill.path, 1, message, frozenset(each.fingerprint for each in high))


def overflowing(stores: Sequence[Store]) -> Iterator[Fault]:
    for store in stores:
        if (usage := store.fullest) and usage.first_over:
            budget, counted = usage.budget, ", with the files above it," * bool(usage.budget.spent)
            whose = f"{budget.agent}'s" if budget.agent else "a topic file's"
            message = f"It has{counted} {usage.used:,} {budget.unit}, and {whose} limit is {budget.limit:,}."
            line = min(each.first_over for each in store.usages if each.first_over)
            yield Fault("overflow", store.path, line, message, frozenset(), usage.share)


def against(faults: Sequence[Fault], earlier: Sequence[Fault]) -> list[Fault]:
    """An old fault that the branch adds to is the branch's."""

    def is_old(fault: Fault) -> bool:
        same = (each for each in earlier if (each.kind, each.path) == (fault.kind, fault.path))
        return any(fault.marks <= each.marks and fault.size <= each.size for each in same)

    return [replace(fault, is_new=not is_old(fault)) for fault in faults]
