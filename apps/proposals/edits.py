from collections.abc import Sequence
from dataclasses import dataclass

from apps.repos.git import Git
from apps.repos.objects import Blob, changed_paths, read_blobs


@dataclass(frozen=True)
class Edit:
    """One file before and after. None means that there is no such file."""

    path: str
    before: Blob | None
    after: Blob | None

    def reversed(self) -> "Edit":
        return Edit(self.path, self.after, self.before)


def edits_between(git: Git, before: str, after: str) -> Sequence[Edit]:
    paths = changed_paths(git, before, after)
    old, new = read_blobs(git, before, paths), read_blobs(git, after, paths)
    return [Edit(path, old.get(path), new.get(path)) for path in paths]
