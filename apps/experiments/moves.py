"""Follows a target's editable files, and the folders that moved with them, from one commit to another."""

import posixpath
from collections.abc import Collection, Mapping

from apps.agentfiles.specification import SKILL_FILE
from apps.experiments.preflight import Plan
from apps.repos.git import Git
from apps.repos.objects import list_paths, renames
from apps.targets.schema import Target
from apps.targets.surface import Surface


def moved_subjects(git: Git, base: str, plan: Plan, earlier: Collection[Target]) -> dict[str, str]:
    """From each path where the plan's command looks to the path at which the base has that file."""
    old, new = set(list_paths(git, base)), set(list_paths(git, plan.commit))
    if not (arrived := {path for path in plan.editable if path not in old}):
        return {}
    seen = renames(git, base, plan.commit)
    moved, vanished = {path: seen[path] for path in arrived & seen.keys()}, old - new - {*seen.values()}
    gone = {path for target in earlier for path in Surface(target.editable).files_among(vanished)}
    moved |= _rewritten(arrived - moved.keys(), gone, any_name=not moved)
    sources = {*moved.values()}
    companions = {
        posixpath.join(after, path.removeprefix(before)): path
        for after, before in _folders(moved)
        # A skill's folder has moved even when a note stays behind in it.
        if before + SKILL_FILE in sources or not any(path.startswith(before) for path in new)
        for path in old - new - sources
        if path.startswith(before)
    }
    return {**{path: source for path, source in companions.items() if path not in old}, **moved}


def _rewritten(arrived: Collection[str], gone: Collection[str], *, any_name: bool) -> dict[str, str]:
    """Moves that git does not see, where only one pairing is possible."""
    if any_name and len(arrived) == len(gone) == 1:
        return dict(zip(arrived, gone, strict=True))
    after, before = _by_unique_name(arrived), _by_unique_name(gone)
    return {path: before[name] for name, path in after.items() if name in before}


def _by_unique_name(paths: Collection[str]) -> dict[str, str]:
    names = [posixpath.basename(path) for path in paths]
    return {name: path for name, path in zip(names, paths, strict=True) if names.count(name) == 1}


def _folders(moved: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each pair of folders that a file kept its place in. The old one ends in a slash."""
    pairs = set()
    for after, before in moved.items():
        while "/" in before and posixpath.basename(after) == posixpath.basename(before):
            after, before = posixpath.dirname(after), posixpath.dirname(before)
            pairs.add((after, f"{before}/"))
    return sorted(pairs)
