"""Which files a branch changes, committed or not. `git status` would tell, but it runs content filters."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath

from apps.core.errors import InputError
from apps.repos.confined import read_blob
from apps.repos.git import Git
from apps.repos.objects import SUBMODULE, blob_names, list_paths


class Branch:
    def __init__(self, git: Git, base: str) -> None:
        self.git, self.base = git, base

    @cached_property
    def old_paths(self) -> set[str]:
        return set(list_paths(self.git, self.base))

    @cached_property
    def paths(self) -> set[str]:
        """What a commit of everything would hold."""
        root = self.git.folder
        kept = {path for path in self._compared if (root / path).is_symlink() or (root / path).is_file()}
        return {*self._untracked, *kept, *(self._index.keys() - self._compared.keys())}

    def changed_among(self, paths: Iterable[str]) -> list[str]:
        return sorted(path for path in set(paths) if path in self._listed or self._is_edited(path))

    def touches(self, place: str) -> bool:
        """Whether it changes that file, anything in that folder, or a link or submodule on the way there."""
        if not self._listed.isdisjoint(map(str, PurePosixPath(place).parents)):
            return True
        prefix = f"{place}/" if place != "." else ""
        within = (path for path in (*self._listed, *self._compared) if f"{path}/".startswith(prefix))
        return bool(self.changed_among(within))

    def _is_edited(self, path: str) -> bool:
        if path not in self._compared:
            return False
        try:
            blob = read_blob(self.git.folder, path)
        except InputError:  # it has become a folder, or lies behind a link
            return True
        return blob is None or self._compared[path] not in blob_names(blob.content)

    @cached_property
    def _untracked(self) -> list[str]:
        return [
            path.rstrip("/") for path in self.git.names("ls-files", "-z", "--others", "--exclude-standard")
        ]

    @cached_property
    def _listed(self) -> set[str]:
        """The changes that git can list without reading a file."""
        options = ("--cached", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
        return {*self.git.names("diff-index", *options, self.base, "--"), *self._untracked}

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """Each path's status letter, mode, object name and stage."""
        rows = (row.split("\t", 1) for row in self.git.names("ls-files", "-z", "--stage", "-t"))
        return {path: facts.split() for facts, path in rows}

    @cached_property
    def _compared(self) -> dict[str, str]:
        """The object name of each file that should be on disk as the index has it, but for its line ends."""
        listing = "".join(f"{path}\0" for path in self._index).encode(errors="surrogateescape")
        attributes = ("filter", "ident", "working-tree-encoding")
        words = self.git.text("check-attr", "-z", "--stdin", *attributes, stdin=listing).split("\0")[:-1]
        converted = {
            path for path, value in zip(words[::3], words[2::3], strict=True) if value != "unspecified"
        }
        return {
            path: name
            for path, (status, mode, name, _) in self._index.items()
            if status != "S" and mode != SUBMODULE and path not in converted  # S is outside a sparse checkout
        }
