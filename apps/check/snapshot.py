"""A commit's agent files in a temporary folder. No checkout runs, so no filter or hook does."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from apps.agentfiles.filecache import MOST_BYTES
from apps.core.errors import InputError
from apps.core.text import read_bytes
from apps.repos.confined import inside
from apps.repos.git import Git
from apps.repos.objects import LINK, SUBMODULE, load_entries, read_blobs, tree_entries

ALWAYS_TAKEN = (".md", ".mdc", "plugin.json", "config.yaml")


@contextmanager
def snapshot(git: Git, commit: str, folders: Collection[str], moved: Mapping[str, str]) -> Iterator[Path]:
    """A temporary folder with the commit's Markdown, its links, and everything in `folders`.

    `moved` maps the branch's paths to the commit's.
    """
    within = tuple(f"{folder}/" if folder else "" for folder in folders)
    entries = {}
    for path, (mode, name) in tree_entries(git, "--full-tree", commit).items():
        is_wanted = mode == LINK or path.lower().endswith(ALWAYS_TAKEN) or path.startswith(within)
        if is_wanted and mode != SUBMODULE:
            entries[path] = (mode, name)
    now_at = {**{path: path for path in entries}, **{old: new for new, old in moved.items()}}
    converted = _converted(git, now_at.values())
    with tempfile.TemporaryDirectory(prefix="overgraft-base-") as temporary:
        root = Path(temporary).resolve() / git.folder.name
        root.mkdir()
        for path, blob in load_entries(git, entries).items():
            with suppress(InputError, FileExistsError):  # a path that git would not check out either
                file = inside(root, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                if blob.mode == LINK:
                    file.symlink_to(os.fsdecode(blob.content))
                else:
                    file.write_bytes(
                        re.sub(rb"\r?\n", b"\r\n", blob.content)
                        if now_at[path] in converted
                        else blob.content
                    )
        yield root


def _converted(git: Git, paths: Collection[str]) -> set[str]:
    """The paths that git checked out with CRLF. The base's copies need it too, so that sizes compare."""

    def has_crlf(path: str) -> bool:
        try:
            return b"\r\n" in read_bytes(inside(git.folder, path), path, limit=MOST_BYTES)
        except InputError:
            return False

    committed = read_blobs(git, "HEAD", filter(has_crlf, paths))
    return {path for path, blob in committed.items() if b"\r\n" not in blob.content}
