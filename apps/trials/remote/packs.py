"""Commits travel through the database: the run's base once, and for each candidate what differs from it."""

import tempfile
from functools import partial
from typing import IO

from django.db import transaction

from apps.core.errors import WorkError
from apps.trials.models import CommitPack, TrialRun
from apps.trials.store import Store

PIECE_BYTES = 8_000_000


def ship(run: TrialRun, store: Store, commit: str) -> None:
    for each in dict.fromkeys((run.base_commit, commit)):
        if CommitPack.objects.filter(run=run.pk, commit=each).exists():
            continue
        with tempfile.TemporaryFile(dir=store.folder) as pack:
            store.pack(each, pack, beyond=None if each == run.base_commit else run.base_commit)
            pack.seek(0)
            with transaction.atomic():  # a worker sees all of a pack or none
                while content := pack.read(PIECE_BYTES):
                    CommitPack.objects.create(run_id=run.pk, commit=each, content=content)


def receive(run: TrialRun, store: Store, commit: str) -> None:
    """The base comes first, so a store that has a candidate has all of its files."""
    for each in store.missing(run.base_commit, commit):
        store.unpack(each, partial(_download, run, each))


def _download(run: TrialRun, commit: str, into: IO[bytes]) -> None:
    pieces = list(CommitPack.objects.filter(run=run.pk, commit=commit).values_list("pk", flat=True))
    if not pieces:
        raise WorkError(f"The commit {commit[:10]} was not sent to this worker.")
    for piece in pieces:
        into.write(CommitPack.objects.get(pk=piece).content)
