"""The commit that a task starts from: its `base_commit`, steered by the candidate's files."""

from collections.abc import Collection

from apps.repos.objects import SUBMODULE, Blob, load_entries, tree_entries, write_commit
from apps.targets.schema import Target
from apps.trials.store import Store
from apps.trials.tasks.steering import steering_files


class Starts:
    """They are written into the store alone, and equal arguments give the same one on every worker."""

    def __init__(self, store: Store, target: Target) -> None:
        self._store, self._target = store, target
        self._steering: dict[str, set[str]] = {}  # by commit
        self._made: dict[tuple[str, str, frozenset[str]], str] = {}

    def __contains__(self, commit: str) -> bool:
        return commit in list(self._made.values())

    def steering(self, commit: str) -> set[str]:
        if commit not in self._steering:
            self._steering[commit] = steering_files(self._store.git, commit, self._target)
        return self._steering[commit]

    def commit(self, base: str, candidate: str, also: Collection[str] = ()) -> str:
        """What steers in `base` and is missing from `candidate` goes. The candidate's `also` come along."""
        key = (base, candidate, frozenset(also))
        if key not in self._made:
            git = self._store.git
            self._store.copy([base])
            old, new = (tree_entries(git, "--full-tree", commit) for commit in (base, candidate))
            wanted = {*self.steering(candidate), *also} & new.keys()
            # A document that only an old instruction file imported is still the project's own.
            changes: dict[str, Blob | None] = dict.fromkeys(self.steering(base) - new.keys())
            differing = {path: new[path] for path in wanted if new[path] != old.get(path)}
            blobs = load_entries(git, differing)
            changes |= {path: blob for path, blob in blobs.items() if blob.mode != SUBMODULE}
            self._made[key] = write_commit(git, [base], changes, message="Start", time=0)
        return self._made[key]
