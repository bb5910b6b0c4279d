"""Commits travel through the database: the run's base once, and for each candidate what differs from it."""

import tempfile
from functools import partial
from typing import IO

from django.db import transaction

from apps.core.errors import WorkError
from apps.experiments.models import Parcel, Run
from apps.trials.store import Store

PARCEL_BYTES = 8_000_000


def ship(run: Run, store: Store, commit: str) -> None:
    for each in dict.fromkeys((run.base_commit, commit)):
        if run.parcels.filter(commit=each).exists():
            continue
        with tempfile.TemporaryFile(dir=store.folder) as pack:
            store.pack(each, pack, beyond=None if each == run.base_commit else run.base_commit)
            pack.seek(0)
            with transaction.atomic():  # a worker sees all of a pack or none
                while content := pack.read(PARCEL_BYTES):
                    Parcel.objects.create(run=run, commit=each, content=content)


def receive(run: Run, store: Store, commit: str) -> None:
    """The base comes first, so a store that has a candidate has all of its files."""
    for each in store.missing(run.base_commit, commit):
        store.unpack(each, partial(_download, run, each))


def _download(run: Run, commit: str, into: IO[bytes]) -> None:
    pieces = list(run.parcels.filter(commit=commit).values_list("pk", flat=True))
    if not pieces:
        raise WorkError(f"The commit {commit[:10]} was not sent to this worker.")
    for piece in pieces:
        into.write(Parcel.objects.get(pk=piece).content)
