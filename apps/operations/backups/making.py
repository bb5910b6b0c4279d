import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from django.db import connection

from apps.core.errors import InputError
from apps.core.home import data_folder
from apps.operations import schema
from apps.operations.backups import archive, postgres, sqlite

# The second is the release's name for the table, and a backup is made before an upgrade renames it.
PACK_TABLES = ("trials_commitpack", "experiments_parcel")


def new_name(folder: Path, stem: str, suffix: str = ".tar.gz") -> Path:
    stem = f"{stem}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    paths = (folder / f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())


def destination_for(place: Path | None) -> Path:
    if place is None:
        return new_name(data_folder() / "backups", "overgraft")
    place = place.expanduser().resolve()
    if any(place.is_relative_to(data_folder() / name) for name in archive.KEPT):
        raise InputError("this is among the files that a backup holds. Choose another place.", place)
    if place.is_dir():
        return new_name(place, "overgraft")
    if place.exists():
        raise InputError("this file exists, and a backup replaces none. Choose another name.", place)
    if not place.parent.is_dir():
        raise InputError("there is no such folder.", place.parent)
    return place


def back_up(destination: Path, *, with_files: bool = True) -> Path:
    """The database goes first. Git only gains commits, so the files then hold every one that it names."""
    folder = data_folder()
    if not schema.applied():
        raise InputError("there is nothing to back up yet. Check OVERGRAFT_HOME and DATABASE_URL.", folder)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".backup-", dir=destination.parent) as name:
        staging, is_sqlite = Path(name), connection.vendor == "sqlite"
        manifest = archive.Manifest(
            version=version("overgraft"),
            created_at=datetime.now(UTC).isoformat(timespec="seconds"),
            database="sqlite" if is_sqlite else "postgresql",
            migrations=sorted(sqlite.dump(staging) if is_sqlite else postgres.dump(staging)),
            data_folder=str(folder),
            with_files=with_files,
        )
        _leave_out_packs(staging)
        (staging / archive.MANIFEST).write_text(manifest.model_dump_json(indent=1))
        with archive.writing(destination) as written:
            for part in (archive.MANIFEST, archive.SQLITE if is_sqlite else archive.TABLES):
                archive.add(written, staging / part, PurePosixPath(part))
            for part in archive.KEPT if with_files else ():
                archive.add(written, (folder / part).resolve(), PurePosixPath(archive.FILES, part))
    if with_files:
        (folder / "last-backup").touch()
    return destination


def _leave_out_packs(staging: Path) -> None:
    """Commits on their way to workers may hold uncommitted files, and a resumed run sends them again."""
    for table in set(PACK_TABLES) & set(connection.introspection.table_names()):
        if connection.vendor == "sqlite":
            with closing(sqlite3.connect(staging / archive.SQLITE)) as copy:
                copy.executescript(f"DELETE FROM {table}; VACUUM")  # deleted rows linger in free pages
        else:
            (staging / archive.TABLES / table).write_bytes(b"")
