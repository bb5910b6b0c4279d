"""Compares a database with this version's migrations, without importing them, which is slow."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings
from django.db import connection

from apps.core.errors import InputError

Migrations = frozenset[tuple[str, str]]


def known() -> Migrations:
    """Works before any app is loaded."""
    return frozenset(
        (app.rpartition(".")[2], file.stem)
        for app in settings.INSTALLED_APPS
        if (spec := find_spec(app)) and spec.origin
        for file in Path(spec.origin).parent.glob("migrations/[0-9]*.py")
    )


def applied() -> Migrations:
    if "django_migrations" not in connection.introspection.table_names():
        return frozenset()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return frozenset(cursor.fetchall())


def replaced_among(migrations: Migrations) -> Migrations:
    """Those whose files are gone. A file called 0001_squashed_0007 replaces its app's first seven."""
    last_replaced = {app: name[-4:] for app, name in known() if name.startswith("0001_squashed_")}
    return (
        frozenset((app, name) for app, name in migrations if name[:4] <= last_replaced.get(app, "")) - known()
    )


def refuse_newer(migrations: Migrations, subject: str, advice: str) -> None:
    if unknown := sorted(migrations - known() - replaced_among(migrations)):
        raise InputError(
            f"{subject} comes from a newer Overgraft: this one does not know its migration "
            f"{'.'.join(unknown[-1])}. Nothing was changed. {advice}"
        )


def own_tables(tables: Iterable[str], migrations: Migrations) -> list[str]:
    """Another program's tables may share a PostgreSQL database."""
    prefixes = tuple(f"{app}_" for app, _ in migrations)
    djangos = ("django_migrations", "django_content_type", "django_session")
    return sorted(table for table in tables if table.startswith(prefixes) or table in djangos)
