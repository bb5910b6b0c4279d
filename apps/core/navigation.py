"""Each feature adds its own entries to a repository's sidebar, from its AppConfig.ready."""

from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True, order=True)
class Section:
    position: int  # which also decides its group
    label: str
    route: str  # takes the repository's slug; every page below its path belongs to the section


@dataclass(frozen=True)
class Group:
    first_position: int
    label: str = ""
    job: str = ""


GROUPS = (
    Group(0),
    Group(10, "Measure", "Try changes to a skill on your cases, and keep those that help."),
    Group(30, "Inspect", "See what your agents are told, and whether a skill is risky."),
    Group(70, "Learn", "Turn the corrections that you keep repeating into a draft skill."),
    Group(85, "Maintain", "Find stale memory, and remove what has stopped helping."),
    Group(100),
)
_sections: set[Section] = set()


def register(section: Section) -> None:
    _sections.add(section)


def groups() -> list[tuple[Group, list[Section]]]:
    def group_of(section: Section) -> Group:
        return next(group for group in reversed(GROUPS) if group.first_position <= section.position)

    return [(group, list(sections)) for group, sections in groupby(sorted(_sections), group_of)]
