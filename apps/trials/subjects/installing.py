"""Puts the candidate's skills and instructions where an agent loads them from."""

import os
import posixpath
import shutil
from collections.abc import Collection
from pathlib import Path

from pathspec import GitIgnoreSpec

from apps.agentfiles.fields import read_fields
from apps.agentfiles.frontmatter import split_frontmatter
from apps.agentfiles.places import AGENT_FOLDERS
from apps.core.files import remove
from apps.core.text import decode, decode_leniently
from apps.providers.agents.spec import Product
from apps.repos.confined import inside
from apps.repos.objects import list_paths
from apps.targets.placement import installed_name, owners, skill_files, under_test
from apps.trials.workspace import Workspace


def install_skills(
    workspace: Workspace, root: Path, commit: str, product: Product, asked: Collection[str]
) -> dict[str, str]:
    """Returns each skill's name by its folder's name, which is what some agents report."""
    target, git, loaded = workspace.target, workspace.store.git, product.skill_folders
    paths, earlier = list_paths(git, commit), list_paths(git, workspace.base_commit)
    names = _names(
        workspace, commit, [path for path in skill_files(paths).values() if (root / path).is_file()]
    )
    editable = GitIgnoreSpec.from_lines(target.editable).match_files({*paths, *earlier})
    ranked = sorted(editable, key=lambda path: (not path.startswith(loaded), path))
    concerned = [*filter(None, [target.evaluator.instructions, *ranked, target.cases])]
    deleted = _names(workspace, workspace.base_commit, {*skill_files(earlier).values()} - {*paths})
    homes = [inside(root, home) for home in loaded]
    # No copy may stand in for a skill that the candidate deleted, any more than for one that it changed.
    gone = {folder: deleted[folder] for folder in owners(deleted, concerned) if not folder.startswith(loaded)}
    for name, folder in under_test(names | gone, concerned, asked).items():
        source = inside(root, folder)
        entries = [entry for home in homes if home.is_dir() for entry in sorted(home.iterdir())]
        for entry in entries:
            is_twin = name in (entry.name, names.get(str(entry.relative_to(root.resolve()))))
            if is_twin and entry.resolve() != source:
                remove(entry)
        if folder not in gone and not any(entry.resolve() == source for entry in entries):
            _install(source, homes[0] / name, is_whole_repository=not folder)
    return {posixpath.basename(folder): name for folder, name in names.items() if folder}


def install_instructions(root: Path, path: str | None, product: Product) -> None:
    """Text that the agent would not load by itself joins its instruction file."""
    if not path or posixpath.basename(path) == "SKILL.md" or not inside(root, path).is_file():
        return
    source, hosts = inside(root, path), [inside(root, name) for name in product.instructions]
    host = next((each for each in hosts if each.is_file()), hosts[-1])
    if source not in hosts:
        own = decode(host.read_bytes(), host.name).text + "\n\n" if host.is_file() else ""
        host.write_text(own + split_frontmatter(decode(source.read_bytes(), path).text).body, "utf-8")


def _names(workspace: Workspace, commit: str, files: Collection[str]) -> dict[str, str]:
    """By folder."""
    blobs = workspace.store.read(commit, files)
    return {
        folder: installed_name(folder, read_fields(decode_leniently(blobs[path].content).text).text("name"))
        for folder, path in skill_files(blobs).items()
    }


def _install(source: Path, place: Path, *, is_whole_repository: bool) -> None:
    """A link keeps a skill's relative paths working, but one to the root would make a loop."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if is_whole_repository:
        shutil.copytree(source, place, symlinks=True, ignore=shutil.ignore_patterns(".git", *AGENT_FOLDERS))
    else:
        place.symlink_to(os.path.relpath(source, place.parent))
