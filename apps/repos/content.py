"""Tells whether a checkout really holds a file's content.

A sparse checkout leaves files out, and Git LFS or another filter can leave a stand-in. To write to either as
if it were the file would replace what is committed.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path

from apps.core.errors import InputError
from apps.repos import index
from apps.repos.git import Git

POINTER_FORM = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.+\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*"
)
LARGEST_POINTER = 1024
POINTER = "this is a Git LFS pointer, not the file's content. Run `git lfs pull` first."


def is_pointer(content: bytes) -> bool:
    return POINTER_FORM.fullmatch(content) is not None


def filters_of(git: Git, paths: Collection[str]) -> dict[str, str]:
    """The name of the clean and smudge filter of each path that has one."""
    request = os.fsencode("".join(f"{path}\0" for path in paths))
    words = os.fsdecode(git.run("check-attr", "-z", "--stdin", "filter", stdin=request)).split("\0")
    found = zip(words[0:-1:3], words[2::3], strict=True)
    return {path: name for path, name in found if name not in ("unspecified", "unset", "set")}


def smudged(git: Git, path: str, content: bytes) -> bytes:
    """What git would check out for this committed content, line ends included."""
    name = git.text("hash-object", "-w", "--stdin", stdin=content)
    return git.run("cat-file", "--filters", f"--path={path}", name)


def is_left_out(root: Path, path: str, entry: index.Entry | None) -> bool:
    return entry is not None and index.SKIP_WORKTREE in entry.marks and not os.path.lexists(root / path)


def missing_content(root: Path, paths: Collection[str]) -> dict[str, InputError]:
    """For each path whose content git has and the folder lacks, the refusal that says why."""
    refusals = {path: InputError(POINTER, path) for path in paths if _holds_pointer(root / path)}
    if not (root / ".git").exists():
        return refusals
    git = Git(root)
    entries = index.read_entries(git, paths)
    filters = filters_of(git, entries) if entries else {}
    for path, entry in entries.items():
        if is_left_out(root, path, entry):
            remedy = f"Bring it in with `git sparse-checkout add {Path(path).parent}`, then try again."
            refusals[path] = InputError(
                f"the file is in git, but outside this sparse checkout. {remedy}", path
            )
        elif filters.get(path, "lfs") != "lfs" and _is_not_smudged(git, path, entry, filters[path]):
            cause = (
                f"the file is stored through the git filter “{filters[path]}”, which has not run on it here."
            )
            refusals[path] = InputError(f"{cause} Set the filter up, and check the file out again.", path)
    return refusals


def require_content(root: Path, *paths: str) -> None:
    """Call before creating or changing a file of the user's. Each path starts at `root`."""
    for refusal in missing_content(root, paths).values():
        raise refusal


def _holds_pointer(file: Path) -> bool:
    return file.is_file() and file.stat().st_size <= LARGEST_POINTER and is_pointer(file.read_bytes())


def _is_not_smudged(git: Git, path: str, entry: index.Entry, driver: str) -> bool:
    """Whether the file is still in the form that git stores, though it should have another."""
    file, stored = git.folder / path, index.read_staged(git, {path: entry})[path].content
    if not file.is_file() or file.read_bytes() != stored:
        return False
    if not any(git.ask("config", f"filter.{driver}.{key}") for key in ("clean", "smudge", "process")):
        return True
    return smudged(git, path, stored).replace(b"\r\n", b"\n") != stored.replace(b"\r\n", b"\n")
