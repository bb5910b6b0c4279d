"""Keeps the node_modules folders of an install, and gives each checkout links to their packages."""

import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from apps.core.files import remove
from apps.environments.checkout_files import cleared, new_ignored_folder
from apps.environments.commit_files import table

KEPT = "modules"
# The installers' own records, which name the registry and may hold its password, and tools' caches.
RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".pnpm/lock.yaml", ".cache", ".vite")


def keep_modules(source: Path, folder: Path) -> None:
    cleared(folder, KEPT).mkdir()
    for modules in list(module_folders(source)):
        for name in RECORDS:
            if os.path.lexists(modules / name):
                cleared(modules, name)
        modules.rename(cleared(folder / KEPT, modules.relative_to(source)))


def link_modules(folder: Path, checkout: Path) -> None:
    """node_modules itself is a real folder, because tools keep their caches in it."""
    for modules in module_folders(folder / KEPT):
        _link_entries(modules, new_ignored_folder(checkout, modules.relative_to(folder / KEPT)))


def module_folders(root: Path) -> Iterator[Path]:
    """That of the project, and those of its workspaces."""
    for parent, folders, _ in os.walk(root):
        if "node_modules" in folders and not Path(parent, "node_modules").is_symlink():
            yield Path(parent, "node_modules")
        folders[:] = [name for name in folders if name != "node_modules"]


def installed_packages(root: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each real folder of a package, however deep, with its package.json."""
    waiting = list(module_folders(root))
    while waiting:
        for entry in waiting.pop().iterdir():
            if entry.is_symlink() or not entry.is_dir():
                continue
            if entry.name.startswith("@") or entry.name == ".pnpm":
                waiting.append(entry)
            elif (entry / "package.json").is_file():
                yield entry, _manifest(entry / "package.json")
            if (entry / "node_modules").is_dir() and not (entry / "node_modules").is_symlink():
                waiting.append(entry / "node_modules")


def remove_copies(root: Path, own: dict[str, str], tools: Collection[str], is_locked: bool) -> set[str]:
    """Removes published copies of the project's `own` packages, which are given with their versions.

    A copy stays if the test `tools` cannot start without it, and it is sure to be older than the commit.
    """
    packages = list(installed_packages(root))
    needed = _with_dependencies(tools, [manifest for _, manifest in packages])
    removed = set()
    for folder, manifest in packages:
        name = str(manifest.get("name"))
        if name in own:
            is_older = is_locked or _release_line(str(manifest.get("version"))) < _release_line(own[name])
            if not (is_older and name in needed):
                remove(folder)
                removed.add(name)
    return removed


def _with_dependencies(names: Collection[str], manifests: list[dict[str, Any]]) -> set[str]:
    """Peer dependencies are left out: a plugin's host is to be the checkout."""
    dependencies: dict[str, set[str]] = {}
    for manifest in manifests:
        dependencies.setdefault(str(manifest.get("name")), set()).update(table(manifest, "dependencies"))
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        new = dependencies.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def _release_line(version: str) -> tuple[int, int]:
    """Versions of one line are compatible. Before 1.0, the second number starts a new line."""
    found = re.match(r"(\d{1,9})\.(\d{1,9})", version)
    major, minor = map(int, found.groups()) if found else (0, 0)
    return major, 0 if major else minor


def _link_entries(modules: Path, copy: Path) -> None:
    for entry in modules.iterdir():
        link = copy / entry.name
        if entry.is_symlink():
            # Such a link is relative. One to a workspace thus leads to this checkout's own code.
            link.symlink_to(entry.readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            link.mkdir()
            _link_entries(entry, link)
        elif entry.name != ".gitignore":
            link.symlink_to(entry)


def _manifest(file: Path) -> dict[str, Any]:
    try:
        return table(json.loads(file.read_bytes()))
    except (ValueError, RecursionError):
        return {}
