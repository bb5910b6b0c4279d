"""Overgraft's own copy of the commits under test, so that no command works near the user's .git."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO, Any

from apps.core.files import locked, remove
from apps.repos.erasing import lines, objects_of
from apps.repos.git import WITHOUT_USER_SETTINGS, Git, GitError, complaint
from apps.repos.objects import SUBMODULE, Blob, Changes, read_blobs, write_commit

SHA1_LENGTH = 40


def store_git(folder: Path) -> Git:
    return Git(folder / "store.git", {**WITHOUT_USER_SETTINGS, "GIT_DIR": str(folder / "store.git")})


class Store:
    def __init__(self, folder: Path, user: Git) -> None:
        self.folder = folder
        self.git = store_git(folder)
        self._user = user

    def take(self, commit: str) -> None:
        """Copies a commit of the user's, without its history, and pins it there."""
        self._pin(commit)
        with locked(self.folder / "store.lock"):
            self.create(commit)
            if self.git.commit_at(_ledger_ref(commit)) is None:
                for stale in ("shallow.lock", f"{_ledger_ref(commit)}.lock"):  # left by a killed fetch
                    (self.git.folder / stale).unlink(missing_ok=True)
                source, ref = str(self._user.folder), _ledger_ref(commit)
                # The user's settings may be what lets git read their repository (safe.directory).
                fetcher = Git(self.git.folder, {"GIT_DIR": str(self.git.folder)})
                fetcher.run(
                    "-c", "protocol.file.allow=always", "fetch", "-qn", "--depth=1", source, f"{ref}:{ref}"
                )

    def copy(self, commits: Collection[str]) -> None:
        """Copies commits of the user's history, without their own, and writes nothing to the repository."""
        if not self.missing(*commits):
            return
        with locked(self.folder / "store.lock"), tempfile.TemporaryFile(dir=self.folder) as pack:
            missing = self.missing(*commits)
            if not missing:
                return
            self.create(missing[0])
            listing = self._user.run("rev-list", "--objects", "--no-walk", "--stdin", stdin=lines(missing))
            # Each line is an object's name and its path, by which git finds the versions of one file.
            rows = {row.split()[0]: row for row in listing.splitlines()}
            answers = self.git.run("cat-file", "--batch-check", stdin=b"\n".join(rows)).splitlines()
            new = [rows[answer.split()[0]] for answer in answers if answer.endswith(b" missing")]
            _stream(self._user, "pack-objects", "-q", "--stdout", input=b"\n".join(new) + b"\n", stdout=pack)
            pack.seek(0)
            # A pack arrives whole or not at all, so a commit that is here has all its files.
            _stream(self.git, "index-pack", "--stdin", stdin=pack, stdout=subprocess.DEVNULL)

    def read(self, commit: str, paths: Iterable[str]) -> dict[str, Blob]:
        return read_blobs(self.git, commit, paths)

    def commit(self, parent: str, changes: Changes, message: str) -> str:
        """Written on both sides, so a ledger row's commit is in the user's repository before the row is."""
        write = partial(
            write_commit, parents=[parent], changes=changes, message=message, time=int(time.time())
        )
        with ThreadPoolExecutor(1) as pool:
            ours = pool.submit(write, self.git)
            commit = write(self._user)
            self._pin(commit)
            ours.result()
        return commit

    def missing(self, *commits: str) -> list[str]:
        if not commits or not self.git.folder.exists():
            return list(commits)
        found = self.git.text("cat-file", "--batch-check", stdin="\n".join(commits).encode())
        return [commit for commit in commits if f"{commit} commit" not in found]

    def pack(self, commit: str, into: IO[bytes], *, beyond: str | None = None) -> None:
        """The commit and its files, without history, and without what the commit `beyond` has."""
        if beyond is None:
            names = self.git.text("rev-list", "--objects", "--no-walk", "--no-object-names", commit).split()
        else:
            rows = self.git.names("diff-tree", "-r", "-t", "-z", "--no-renames", beyond, commit)[::2]
            changed = [row.split() for row in rows]  # two modes, two names and a status
            names = [commit, self.git.text("rev-parse", f"{commit}^{{tree}}")]
            names += [name for _, mode, _, name, status in changed if status != "D" and mode != SUBMODULE]
        _stream(self.git, "pack-objects", "-q", "--stdout", input=lines(names), stdout=into)

    def pack_together(self, commits: Collection[str], into: IO[bytes], *, beyond: str) -> None:
        """As `pack`, for commits that have most of their files in common."""
        known = {name.encode() for name in objects_of(self.git, [beyond])}
        listing = self.git.run("rev-list", "--objects", "--no-walk", "--stdin", stdin=lines(commits))
        new = [row + b"\n" for row in listing.splitlines() if row.split()[0] not in known]
        _stream(self.git, "pack-objects", "-q", "--stdout", input=b"".join(new), stdout=into)

    def unpack(self, commits: Sequence[str], fetch: Callable[[IO[bytes]], None]) -> None:
        """`fetch` writes their pack, and is called only if one of the commits is missing."""
        with locked(self.folder / "store.lock"):
            if not self.missing(*commits):
                return
            self.create(commits[0])
            with tempfile.TemporaryFile(dir=self.folder) as pack:
                fetch(pack)
                pack.seek(0)
                _stream(self.git, "index-pack", "--stdin", stdin=pack, stdout=subprocess.DEVNULL)

    def _pin(self, commit: str) -> None:
        self._user.run("update-ref", _ledger_ref(commit), commit)

    def create(self, commit: str) -> None:
        if self.git.folder.exists():
            return
        draft = self.folder / "store.partial"
        remove(draft)
        make_git_folder(draft, commit)
        draft.rename(self.git.folder)


def make_git_folder(folder: Path, commit: str) -> None:
    """An empty one, with the hash function that named the commit."""
    hashing = f"--object-format={'sha1' if len(commit) == SHA1_LENGTH else 'sha256'}"
    Git(folder.parent, WITHOUT_USER_SETTINGS).run("init", "-q", "--bare", "--template=", hashing, str(folder))


def _stream(git: Git, *arguments: str, **pipes: Any) -> None:
    """Through files, because a pack may be larger than memory."""
    result = subprocess.run(git.command(*arguments), env=git.environment(), stderr=subprocess.PIPE, **pipes)
    if result.returncode:
        raise GitError(f"git {arguments[0]} failed in {git.folder}: {complaint(result.stderr)}")


def _ledger_ref(commit: str) -> str:
    """Outside refs/heads, so a thousand experiments do not fill the list of branches."""
    return f"refs/overgraft/ledger/{commit}"
