"""Compares a database with this version's migrations, without importing them, which is slow."""

import os
from collections.abc import Iterable
from pathlib import Path

from django.apps import apps
from django.db import connection

from apps.core.errors import InputError

Migrations = frozenset[tuple[str, str]]


def known() -> Migrations:
    return frozenset(
        (app.label, name.removesuffix(".py"))
        for app in apps.get_app_configs()
        if (folder := Path(app.path, "migrations")).is_dir()
        for name in os.listdir(folder)  # noqa: PTH208
        if name.endswith(".py") and name[0].isdigit()
    )


def applied() -> Migrations:
    if "django_migrations" not in connection.introspection.table_names():
        return frozenset()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return frozenset(cursor.fetchall())


def refuse_newer(migrations: Migrations, subject: str, advice: str) -> None:
    if unknown := sorted(migrations - known()):
        raise InputError(
            f"{subject} comes from a newer Overgraft: this one does not know its migration "
            f"{'.'.join(unknown[-1])}. Nothing was changed. {advice}"
        )


def own_tables(tables: Iterable[str], migrations: Migrations) -> list[str]:
    """Another program's tables may share a PostgreSQL database."""
    prefixes = tuple(f"{app}_" for app, _ in migrations)
    djangos = ("django_migrations", "django_content_type", "django_session")
    return sorted(table for table in tables if table.startswith(prefixes) or table in djangos)
