"""Copies tables with COPY, so no pg_dump of the server's version is needed. Migrations make the schema."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from apps.core.errors import InputError
from apps.operations import schema
from apps.operations.backups.archive import SQLITE, TABLES, Manifest
from apps.operations.schema import Migrations

CHUNK = 1 << 20


@transaction.atomic
def dump(folder: Path) -> Migrations:
    (folder / TABLES).mkdir()
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for table in _tables():
            with (
                (folder / TABLES / table).open("wb") as file,
                cursor.copy(f"COPY {_quoted([table])} ({_quoted(_columns(table))}) TO STDOUT") as copy,
            ):
                file.writelines(copy)
    return schema.applied()


def refuse_if_in_use() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            " AND application_name = 'overgraft' AND pid <> pg_backend_pid()"
        )
        if cursor.fetchone()[0]:
            raise InputError("Overgraft is running on this database. Stop it first. Nothing was changed.")


def load(folder: Path, manifest: Manifest) -> None:
    """Call in a transaction. The backup may be of SQLite."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if old := _tables():
            cursor.execute(f"DROP TABLE {_quoted(old)}")
        _migrate_to(frozenset(manifest.migrations))
        tables = _tables()
        connection.check_constraints()  # TRUNCATE refuses tables that have checks pending
        cursor.execute(f"TRUNCATE {_quoted(tables)}")
        for table in tables:
            (_copy_from_sqlite if manifest.database == "sqlite" else _copy_from_text)(folder, table)
            for sequence in connection.introspection.get_sequences(cursor, table):
                column, name = _quoted([sequence["column"]]), _quoted([sequence["name"]])
                cursor.execute(
                    f"SELECT setval(%s, coalesce(max({column}), 0) + 1, false) FROM {_quoted([table])}",
                    [name],
                )
        connection.check_constraints()


def _migrate_to(migrations: Migrations) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    squashed = {key for key, each in executor.loader.replacements.items() if migrations >= set(each.replaces)}
    targets = (migrations - schema.replaced_among(migrations)) | squashed
    plan = dict.fromkeys(step for target in sorted(targets) for step in graph.forwards_plan(target))
    executor.migrate([], plan=[(executor.loader.disk_migrations[step], False) for step in plan])


def _copy_from_text(folder: Path, table: str) -> None:
    with (
        (folder / TABLES / table).open("rb") as file,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {_quoted([table])} ({_quoted(_columns(table))}) FROM STDIN") as copy,
    ):
        while chunk := file.read(CHUNK):
            copy.write(chunk)


def _copy_from_sqlite(folder: Path, table: str) -> None:
    """PostgreSQL reads SQLite's text for times and JSON, and its 0 and 1 for booleans, as they are."""
    name, columns = _quoted([table]), _quoted(_columns(table))
    with (
        closing(sqlite3.connect(folder / SQLITE)) as source,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {name} ({columns}) FROM STDIN") as copy,
    ):
        for row in source.execute(f"SELECT {columns} FROM {name}"):
            copy.write_row(row)


def _tables() -> list[str]:
    return schema.own_tables(connection.introspection.table_names(), schema.applied())


def _columns(table: str) -> list[str]:
    """By name, since their order depends on the order in which migrations ran."""
    with connection.cursor() as cursor:
        return sorted(column.name for column in connection.introspection.get_table_description(cursor, table))


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))
