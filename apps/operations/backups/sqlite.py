import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection

from apps.core.errors import InputError
from apps.operations.backups.archive import SQLITE
from apps.operations.schema import Migrations


def files() -> list[Path]:
    return [Path(f"{connection.settings_dict['NAME']}{suffix}") for suffix in ("", "-wal", "-shm")]


def dump(folder: Path) -> Migrations:
    """One moment of the database, while others go on writing."""
    connection.ensure_connection()
    with closing(sqlite3.connect(folder / SQLITE)) as copy:
        connection.connection.backup(copy)
        copy.execute("VACUUM")  # the copy has the unused pages too, and deleted text may be on them
        return frozenset(copy.execute("SELECT app, name FROM django_migrations"))


def verify(folder: Path) -> None:
    try:
        with closing(sqlite3.connect(folder / SQLITE)) as copy:
            copy.execute("SELECT 1 FROM django_migrations")
            (outcome,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        outcome = error
    if outcome != "ok":
        raise InputError(f"The backup's database is damaged ({outcome}). Nothing was changed.")
