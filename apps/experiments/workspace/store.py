"""Overgraft's own copy of the commits under test, so that no command works near the user's .git."""

import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from apps.core.files import locked, remove
from apps.repos.git import WITHOUT_USER_SETTINGS, Git
from apps.repos.objects import Blob, Changes, read_blobs, write_commit

# Checkouts hold exactly the committed bytes, and no filter program runs.
NO_CONVERSIONS = "* -text -eol -filter -ident -working-tree-encoding\n"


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
            if not self.git.folder.exists():
                self._create()
            if self.git.commit_at(_ledger_ref(commit)) is None:
                (self.git.folder / "shallow.lock").unlink(missing_ok=True)  # left by a killed fetch
                source, ref = str(self._user.folder), _ledger_ref(commit)
                # The user's settings may be what lets git read their repository (safe.directory).
                fetcher = Git(self.git.folder, {"GIT_DIR": str(self.git.folder)})
                fetcher.run(
                    "-c", "protocol.file.allow=always", "fetch", "-qn", "--depth=1", source, f"{ref}:{ref}"
                )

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

    def _pin(self, commit: str) -> None:
        self._user.run("update-ref", _ledger_ref(commit), commit)

    def _create(self) -> None:
        draft = self.folder / "store.partial"
        remove(draft)
        hashing = f"--object-format={self._user.text('rev-parse', '--show-object-format')}"
        Git(self.folder, WITHOUT_USER_SETTINGS).run(
            "init", "-q", "--bare", "--template=", hashing, str(draft)
        )
        (draft / "info").mkdir(exist_ok=True)
        (draft / "info" / "attributes").write_text(NO_CONVERSIONS)
        draft.rename(self.git.folder)


def _ledger_ref(commit: str) -> str:
    """Outside refs/heads, so a thousand experiments do not fill the list of branches."""
    return f"refs/overgraft/ledger/{commit}"
