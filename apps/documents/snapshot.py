"""The index's rows, kept in memory: a list page need not load and sort them while no file changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from apps.documents.browsing import DocumentRow
from apps.repos.models import Repository


@dataclass(frozen=True)
class Snapshot:
    """It is current for as long as its signatures are those of the files."""

    rows: Sequence[DocumentRow]
    signatures: Mapping[str, str]


_taken: dict[int, Snapshot] = {}


def last_snapshot(repository: Repository) -> Snapshot | None:
    return _taken.get(repository.pk)


def take_snapshot(repository: Repository) -> Snapshot:
    rows = list(map(DocumentRow._make, repository.documents.values_list(*DocumentRow._fields)))
    rows.sort(key=lambda row: (row.path[0] == ".", row.path.lower()))  # hidden folders hold tools' files
    snapshot = _taken[repository.pk] = Snapshot(rows, {row.path: row.signature for row in rows})
    return snapshot
