"""Finds the files that may steer an agent, without leaving the repository."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from apps.agentfiles.places import AGENT_FOLDERS, PLUGIN_FOLDERS
from apps.core.errors import InputError
from apps.repos.confined import inside
from apps.repos.git import Git

SKIPPED_FOLDERS = frozenset((".git", "node_modules", "__pycache__"))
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


def agent_file_candidates(root: Path, wanted: Callable[[str], bool]) -> Iterator[Found]:
    """Every file in an agent's own folder, and elsewhere those whose name is `wanted`."""
    ignored = _ignored_folders(root)
    pending = [("", "", False, 0)]
    while pending:
        location, real, for_agents, links = pending.pop()
        entries = _entries(f"{root}/{real}")
        names = {entry.name for entry in entries}
        if location and not for_agents and (".git" in names or "pyvenv.cfg" in names):
            continue  # another repository, or installed packages
        own_folders = AGENT_FOLDERS | PLUGIN_FOLDERS if ".claude-plugin" in names else AGENT_FOLDERS
        for entry in entries:
            name = entry.name
            if not entry.is_symlink() and not entry.is_dir():
                if for_agents or wanted(name):
                    yield Found(location + name, real + name)
                continue
            here, within = location + name, for_agents or name in own_folders
            if name in SKIPPED_FOLDERS or here.endswith(".claude/worktrees"):
                continue
            if not entry.is_symlink():
                # Agents load their own folders whether git ignores them or not.
                if within or f"{here}/" not in ignored:
                    pending.append((f"{here}/", f"{real}{name}/", within, links))
            elif within or wanted(name):
                found = follow(root, here)
                if found.problem or not (root / found.path).is_dir():
                    yield found
                elif links < MOST_LINKS_IN_A_PATH and not Path(real).is_relative_to(found.path):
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
