"""Deletes chosen commits from a repository, with the objects that nothing else uses."""

import subprocess
from collections.abc import Collection
from tempfile import TemporaryFile

from apps.repos.git import Git, GitError, complaint

EACH_OBJECT = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=allow-any", "--stdin")


def all_commits(git: Git) -> set[str]:
    """Also those that no ref leads to."""
    rows = git.text(
        "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objecttype) %(objectname)"
    )
    return {row.removeprefix("commit ") for row in rows.splitlines() if row.startswith("commit ")}


def objects_of(git: Git, commits: Collection[str]) -> set[str]:
    """The commits with their trees and files, and without their history."""
    return set(git.text(*EACH_OBJECT, stdin=lines(commits)).split())


def erase(git: Git, commits: set[str]) -> None:
    """`git gc --prune=now` would do, but it also destroys what the user could recover, like a dropped stash.

    A commit that a ref or a reflog still leads to stays.
    """
    commits = commits - set(git.text("rev-list", "--all", "--reflog").split())
    if not commits:
        return
    doomed = _unused(git, objects_of(git, commits), all_commits(git) - commits)
    # The commits go last, so that an attempt which is cut short leaves them for the next one to find.
    _unlink(git, doomed - commits)
    folder = git.private_path("objects")
    if _is_any_packed(git, doomed):
        git.run("repack", "-A", "-d", "-l", "-q")  # which turns all that is unreachable into loose objects
        _unlink(git, doomed - commits)
    if any(folder.glob("info/commit-graph*")):  # a cache, which must not list a commit that is gone
        git.run("commit-graph", "write", "--reachable", "--no-progress")
    _unlink(git, commits)


def lines(names: Collection[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _unused(git: Git, names: set[str], commits: Collection[str]) -> set[str]:
    """Those that are in none of the commits, and in no ref or index. A long history may not fit in memory."""
    command = git.command(*EACH_OBJECT, "--all", "--reflog", "--indexed-objects")
    with TemporaryFile("w+") as used:
        result = subprocess.run(
            command, input=lines(commits), stdout=used, stderr=subprocess.PIPE, env=git.environment()
        )
        if result.returncode:
            raise GitError(f"git rev-list failed in {git.folder}: {complaint(result.stderr)}")
        used.seek(0)
        return names.difference(line.strip() for line in used)


def _is_any_packed(git: Git, names: set[str]) -> bool:
    for index in git.private_path("objects").glob("pack/*.idx"):
        hashing = git.text("rev-parse", "--show-object-format")
        rows = git.text("show-index", f"--object-format={hashing}", stdin=index.read_bytes())
        if any(row.split()[1] in names for row in rows.splitlines()):
            return True
    return False


def _unlink(git: Git, names: Collection[str]) -> None:
    folder = git.private_path("objects")
    for name in names:
        (folder / name[:2] / name[2:]).unlink(missing_ok=True)
