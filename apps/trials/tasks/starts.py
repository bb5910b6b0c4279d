"""The commit that a task starts from: its `base_commit`, steered by the candidate's files."""

from collections.abc import Collection

from apps.repos.objects import SUBMODULE, Blob, load_entries, tree_entries, write_commit
from apps.targets.schema import Target
from apps.targets.surface import Harness, Surface
from apps.trials.store import Store
from apps.trials.tasks.steering import steering_files


class Starts:
    """They are written into the store alone, and equal arguments give the same one on every worker."""

    def __init__(self, store: Store, target: Target) -> None:
        self._store, self._target = store, target
        self._steering: dict[str, set[str]] = {}  # by commit
        self._made: dict[tuple[str, str, bool], str] = {}
        self._commits: set[str] = set()

    def __contains__(self, commit: str) -> bool:
        return commit in self._commits

    def commit(self, base: str, candidate: str, *, for_proposer: bool = False) -> str:
        key = (base, candidate, for_proposer)
        if key not in self._made:
            start = self._write(base, candidate, for_proposer)
            self._commits.add(start)
            self._made[key] = start
        return self._made[key]

    def _write(self, base: str, candidate: str, for_proposer: bool) -> str:
        git = self._store.git
        old, new = (tree_entries(git, "--full-tree", commit) for commit in (base, candidate))
        wanted = self._steering_files(candidate) | self._tools(candidate, old, new, for_proposer)
        if for_proposer:  # whose changes are taken for changes to the candidate's own files
            wanted |= {*filter(Surface(self._target.editable).lists, new), *self._target.standards}
        # A document that only an old instruction file imported is still the project's own, and stays.
        changes: dict[str, Blob | None] = dict.fromkeys(sorted(self._steering_files(base) - new.keys()))
        differing = {path: new[path] for path in sorted(wanted & new.keys()) if new[path] != old.get(path)}
        blobs = load_entries(git, differing)
        changes |= {path: blob for path, blob in blobs.items() if blob.mode != SUBMODULE}
        return write_commit(git, [base], changes, message="Start", time=0)

    def _steering_files(self, commit: str) -> set[str]:
        if commit not in self._steering:
            self._steering[commit] = steering_files(self._store.git, commit, self._target)
        return self._steering[commit]

    def _tools(self, commit: str, old: Collection[str], new: Collection[str], for_proposer: bool) -> set[str]:
        """The scripts that are run in the checkout, and that the old commit may know nothing of."""

        def read(path: str) -> str:
            return self._store.read(commit, [path])[path].content.decode(errors="replace")

        def scripts(command: list[str]) -> set[str]:
            return {*Harness(new, read).follow(command).code()} if command else set()

        target = self._target
        worker = target.proposer if for_proposer else target.evaluator
        commands = (
            [worker.command, [*worker.agent_spec.command] if worker.agent_spec else []] if worker else []
        )
        if target.other_evaluator and target.other_evaluator.agent_spec:
            commands.append([*target.other_evaluator.agent_spec.command])
        # What the old commit has too may be the project's code, unless it is the very script that is started.
        named = {word.removeprefix("./") for command in commands for word in command[:2]}
        return named | set[str]().union(*map(scripts, [target.setup, *commands])).difference(old)
