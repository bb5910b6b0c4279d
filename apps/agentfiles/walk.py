"""Finds the files that may steer an agent, without leaving the repository."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from apps.agentfiles.places import AGENT_FOLDERS, may_matter
from apps.core.errors import InputError
from apps.repos.confined import inside
from apps.repos.git import Git

SKIPPED_FOLDERS = frozenset((".git", "node_modules", "__pycache__", "site-packages"))
MOST_LINKS_IN_A_PATH = 2  # a linked skills folder that holds linked skills


@dataclass(frozen=True)
class Found:
    location: str  # where an agent finds it
    path: str  # where it really is, once links are followed
    problem: str = ""  # why it cannot be read


def follow(root: Path, location: str) -> Found:
    """`root` must be resolved."""
    try:
        real = inside(root, location)
    except InputError as error:
        return Found(location, location, f"This link is not followed: {error.cause}")
    if not os.path.exists(real):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        return Found(location, location, "This link leads to nothing.")
    return Found(location, real.relative_to(root).as_posix())


def agent_file_candidates(root: Path, wanted: Callable[[str], bool] = may_matter) -> Iterator[Found]:
    """Every file in an agent's own folder, and elsewhere those whose name is `wanted`."""
    ignored = _ignored_folders(root)
    pending = [("", "", False, 0)]
    while pending:
        location, real, for_agents, links = pending.pop()
        entries = _entries(f"{root}/{real}")
        if location and not for_agents and any(entry.name == ".git" for entry in entries):
            continue  # another repository
        for entry in entries:
            name = entry.name
            if entry.is_file(follow_symlinks=False):
                if for_agents or wanted(name):
                    yield Found(location + name, real + name)
                continue
            here, within = location + name, for_agents or name in AGENT_FOLDERS
            if name in SKIPPED_FOLDERS or here.endswith(".claude/worktrees"):
                continue
            if entry.is_dir(follow_symlinks=False):
                # Agents load their own folders whether git ignores them or not.
                if within or f"{here}/" not in ignored:
                    pending.append((f"{here}/", f"{real}{name}/", within, links))
            elif entry.is_symlink() and (within or wanted(name)):
                found = follow(root, here)
                if found.problem or not (root / found.path).is_dir():
                    yield found
                elif links < MOST_LINKS_IN_A_PATH and found.path != ".":
                    if not real.startswith(f"{found.path}/"):
                        pending.append((f"{here}/", f"{found.path}/", within, links + 1))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _ignored_folders(root: Path) -> set[str]:
    if not (root / ".git").exists():
        return set()
    listed = Git(root).ask("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return set((listed or "").split("\0"))
