"""Commits travel through the database: the run's base once, and for each candidate what differs from it.

The commits of its tasks travel once too, all in one pack.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import IO

from django.db import transaction

from apps.cases.case import commits_of
from apps.core.errors import WorkError
from apps.trials.models import CommitPack, TrialRun, cases_of
from apps.trials.store import Store

PIECE_BYTES = 8_000_000
TASKS = "tasks"  # names their pack, in place of a commit


def ship(run: TrialRun, store: Store, commit: str) -> None:
    base = run.base_commit
    _upload(run, store, base, partial(store.pack, base))
    if tasks := task_commits(run):
        _upload(run, store, TASKS, partial(store.pack_together, tasks, beyond=base))
    _upload(run, store, commit, partial(store.pack, commit, beyond=base))


def receive(run: TrialRun, store: Store, commit: str) -> None:
    """The base comes first, so a store that has any other commit has all of its files."""
    packs = {run.base_commit: [run.base_commit], TASKS: task_commits(run), commit: [commit]}
    missing = set(store.missing(*(each for commits in packs.values() for each in commits)))
    for name, commits in packs.items():
        if not missing.isdisjoint(commits):
            store.unpack(commits, partial(_download, run, name))


def task_commits(run: TrialRun) -> list[str]:
    """To an evaluator command, a case's `base_commit` may mean anything."""
    return commits_of(cases_of(run)) if run.settings.evaluator.agent else []


def _upload(run: TrialRun, store: Store, name: str, write: Callable[[IO[bytes]], None]) -> None:
    if CommitPack.objects.filter(run=run.pk, commit=name).exists():
        return
    with tempfile.TemporaryFile(dir=store.folder) as pack:
        write(pack)
        pack.seek(0)
        with transaction.atomic():  # a worker sees all of a pack or none
            while content := pack.read(PIECE_BYTES):
                CommitPack.objects.create(run_id=run.pk, commit=name, content=content)


def _download(run: TrialRun, name: str, into: IO[bytes]) -> None:
    pieces = list(CommitPack.objects.filter(run=run.pk, commit=name).values_list("pk", flat=True))
    if not pieces:
        what = "The tasks' commits were" if name == TASKS else f"The commit {name[:10]} was"
        raise WorkError(f"{what} not sent to this worker.")
    for piece in pieces:
        into.write(CommitPack.objects.get(pk=piece).content)
