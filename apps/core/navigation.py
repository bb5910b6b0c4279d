"""Each feature adds its own entries to a repository's sidebar, from its AppConfig.ready."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Section:
    position: int
    label: str
    route: str  # takes the repository's slug; every page below its path belongs to the section


_sections: set[Section] = set()


def register(section: Section) -> None:
    _sections.add(section)


def sections() -> list[Section]:
    return sorted(_sections)
