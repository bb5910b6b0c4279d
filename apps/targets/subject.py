"""The file that a target is about, and what it means to be without it."""

import posixpath
from collections.abc import Collection
from pathlib import Path

from pathspec import GitIgnoreSpec

from apps.agentfiles.committed_skills import Skill
from apps.agentfiles.inventory import inventory
from apps.targets.schema import Target

SKILL_PARTS = ("references/", "scripts/", "assets/")


def subject_file(root: Path, target: Target) -> str:
    """The file that steers the target's subject.

    That is its instructions, or else its first editable skill, or else any editable file that agents load.
    """
    if target.evaluator.instructions:
        return target.evaluator.instructions
    editable = GitIgnoreSpec.from_lines(target.editable)
    found = [each for each in inventory(root) if each.kind != "hook" and editable.match_file(each.path)]
    return min(found, key=lambda each: (each.kind != "skill", each.path)).path if found else ""


def files_of(file: str, skills: Collection[Skill], committed: Collection[str]) -> list[str]:
    """A skill's whole folder, and its copies for other agents. At the root, only its conventional parts."""
    names = {skill.name for skill in skills if skill.path == file}
    copies = {skill.path for skill in skills if skill.name in names}
    folders = {posixpath.dirname(path) for path in copies}
    within = tuple(prefix for folder in folders for prefix in ([f"{folder}/"] if folder else SKILL_PARTS))
    others = {posixpath.dirname(skill.path) for skill in skills} - folders
    nested = tuple(f"{folder}/" for folder in others if f"{folder}/".startswith(within))
    own = (path for path in committed if path.startswith(within) and not path.startswith(nested))
    return sorted({file, *copies, *own} & {*committed})
