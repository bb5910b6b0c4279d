"""Tells the faults that a branch brings from those that it found."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import replace

from apps.agentfiles.inventory import find_skills
from apps.agentfiles.memory.finding import read_stores
from apps.check.faults import Fault, Suppressions, faults_in
from apps.check.snapshot import snapshot
from apps.repos.git import Git
from apps.repos.objects import list_paths, renames, submodules


def ignored(listed: set[str], faults: Sequence[Fault]) -> set[str]:
    """The paths that no commit will hold, given what git lists as ignored."""
    folders = tuple(each for each in listed if each.endswith("/"))
    return {each.path for each in faults if each.path in listed or each.path.startswith(folders)}


def against(git: Git, base: str, faults: Sequence[Fault], suppressions: Suppressions) -> list[Fault]:
    """Marks each fault as new or not, by looking for it on the base. One that the branch worsens is new."""
    moved = _moves(git, base, {each.path for each in faults})
    paths = {moved.get(each.path, each.path) for each in faults}
    folders = {posixpath.dirname(moved.get(each.path, each.path)) for each in faults if each.is_of_a_skill}
    with snapshot(git, base, folders, moved) as old:
        suspects = [each for each in find_skills(old) if each.path in paths]
        earlier = faults_in(old, suspects, read_stores(old), suppressions)
    unmoved = tuple(f"{path}/" for path, _ in submodules(git, base).items() & submodules(git, "HEAD").items())

    # A new link can bring a submodule's skill into use.
    new = git.names("diff-index", "--cached", "-z", "--name-only", base, "--")
    new += git.names("ls-files", "-z", "--others", "--exclude-standard")
    below_new = tuple(f"{path}/" for path in new)

    def is_old(fault: Fault) -> bool:
        place = fault.kind, moved.get(fault.path, fault.path)
        same = (each for each in earlier if (each.kind, each.path) == place)
        is_no_worse = any(fault.marks <= each.marks and fault.size <= each.size for each in same)
        is_newly_linked = any(f"{each}/".startswith(below_new) for each in fault.locations)
        return is_no_worse or (fault.path.startswith(unmoved) and not is_newly_linked)

    return [replace(fault, is_new=not is_old(fault)) for fault in faults]


def _moves(git: Git, base: str, paths: set[str]) -> dict[str, str]:
    """Maps moved paths to their old ones, also for moves that git misses: unstaged, or leaving a link."""
    moved, old, root = renames(git, base, None), set(list_paths(git, base)), git.folder
    unexplained = paths - old - moved.keys()
    if not unexplained:
        return moved
    for source in sorted(each for each in old if each.lower().endswith((".md", ".mdc"))):
        if (root / source).is_symlink():
            found = {os.path.relpath(os.path.realpath(root / source), root.resolve())} & unexplained
        elif not os.path.lexists(root / source) and source not in moved.values():
            found = {path for path in unexplained if path.split("/")[-2:] == source.split("/")[-2:]}
        else:
            continue
        if found:
            moved[min(found)] = source
            unexplained.remove(min(found))
    return moved
