"""What is to be proved: a draft skill or an overlay lesson, vetted as it is now."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from apps.repos.objects import Blob, Changes


@dataclass(frozen=True)
class Candidate:
    key: str  # the same for every version
    version: str
    title: str
    text: str  # for a subject that reads one file
    risks: list[str]
    is_blocked: bool
    skill: Mapping[str, Blob] = field(default_factory=dict)  # a draft's files, as they would go live
    overlay: str = ""  # a lesson's file
    present: Changes = field(default_factory=dict)  # the files that give a lesson
    absent: Changes = field(default_factory=dict)  # and those that lack it

    @property
    def noun(self) -> str:
        return "draft" if self.skill else "lesson"

    @property
    def named_risks(self) -> str:
        return ", ".join(self.risks).replace("_", " ")
