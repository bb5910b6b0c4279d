"""Removes the commits of uncommitted work that version 0.1.0 left in repositories and in their stores."""

import logging
import re
from contextlib import suppress

from apps.core.errors import OvergraftError
from apps.core.files import locked
from apps.experiments import kept_edits
from apps.experiments.kinds import RunKind
from apps.experiments.models import Experiment, Run
from apps.experiments.snapshots import Snapshot
from apps.ledger.columns import LEDGER_PATH
from apps.operations.retention import remove_checkout
from apps.repos.erasing import all_commits, erase, lines, objects_of
from apps.repos.git import Git
from apps.repos.models import Repository
from apps.repos.objects import IDENTITY, list_paths
from apps.trials.store import store_git

logger = logging.getLogger(__name__)

# The messages of a comparison, a check, the check's dry run, and a proof.
MESSAGES = ("^The working tree against ", "^Check of ", "^Rehearsal$", "^With and without ")
DONE = "old-snapshots-removed"  # beside the store, so that restoring an older store loses it


def remove_all() -> None:
    """A repository that is away, or cannot be written, is tried again the next time."""
    for repository in Repository.objects.all():
        if not (repository.work_folder / DONE).exists():
            try:
                _remove_from(repository)
            except (OvergraftError, OSError) as error:
                logger.warning("Old snapshots are still in %s: %s", repository.path, error)


def _remove_from(repository: Repository) -> None:
    folder, store = repository.work_folder, store_git(repository.work_folder)
    places = [repository.git] if repository.exists else []
    if store.folder.exists():
        places.append(store)
    with locked(folder / "store.lock"):
        found = [(git, _snapshots_in(git, repository)) for git in places]
        for git, commits in found:
            runs = repository.runs.filter(kind=RunKind.COMPARISON, writes_ledger=False, snapshot="")
            for run in runs:
                if commits & {run.base_commit, run.other_commit}:
                    _move(run, git, commits)
        if any(commits for _, commits in found):
            for lock in folder.glob("checkouts/*.lock"):
                remove_checkout(lock)
        for git, commits in found:
            pins = [f"delete refs/overgraft/ledger/{commit}" for commit in commits]
            git.run("update-ref", "--stdin", stdin=lines(pins))
            erase(git, commits)
    if repository.exists:
        (folder / DONE).touch()


def _snapshots_in(git: Git, repository: Repository) -> set[str]:
    """Found by their committer and message, since a check or a refused start left no run or ref behind."""
    filters = [f"--committer={IDENTITY}", *(f"--grep={message}" for message in MESSAGES)]
    commits = lines(all_commits(git))
    if not commits:
        return set()
    found = set(
        git.text("rev-list", "--no-walk", "--basic-regexp", *filters, "--stdin", stdin=commits).split()
    )
    # A proposer may have described its change in the same words.
    ledgered = Experiment.objects.filter(run__repository=repository, run__writes_ledger=True)
    named = set(ledgered.values_list("commit", flat=True))
    with suppress(FileNotFoundError):
        ledger = (repository.root / LEDGER_PATH).read_bytes() if repository.exists else b""
        named |= set(re.findall(r"\b[0-9a-f]{7,64}\b", ledger.replace(b"\0", b"").decode("latin-1")))
    beginnings = tuple(named)
    return {commit for commit in found if not commit.startswith(beginnings)}


def _move(run: Run, git: Git, snapshots: set[str]) -> None:
    """The run keeps what its page shows. One that can be resumed also gets a snapshot in the new place."""
    sides = (run.base_commit, run.other_commit)
    if not all(map(git.commit_at, sides)):
        return
    base, other = (_parent(git, commit) if commit in snapshots else commit for commit in sides)
    tracked = list_paths(git, other if git.commit_at(other) else run.base_commit)
    snapshot = Snapshot(git)
    if run.is_active or run.can_resume:
        snapshot.create(run.base_commit)
        pack = git.run("pack-objects", "-q", "--stdout", stdin=lines(objects_of(git, sides)))
        snapshot.store.git.run("index-pack", "--stdin", stdin=pack)
    run.snapshot, run.started_from = snapshot.name, base
    run.diffs = kept_edits.to_keep(git, *sides, run.settings, set(tracked))
    run.save(update_fields=["snapshot", "started_from", "diffs"])


def _parent(git: Git, commit: str) -> str:
    """From the commit's text, because a store has no history."""
    return git.text("cat-file", "commit", commit).splitlines()[1].removeprefix("parent ")
