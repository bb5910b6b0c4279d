"""Starts Django, for the commands that need the database."""

import atexit
import gc
import getpass
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from apps.core.errors import WorkError

SETTINGS, PAGES = "config.settings", "config.urls"
BASE_APPS = ("django.contrib.contenttypes", "django.contrib.auth", "apps.accounts", "apps.repos")


@contextmanager
def importing() -> Iterator[None]:
    """Imports make little garbage, and looking for it, then and at exit, takes a fifth of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
    from django.db import connections

    # What is frozen is never finalised, and only closing moves SQLite's log into the database file.
    atexit.register(connections.close_all)


@cache
def start_django(*, migrate: bool = True) -> None:
    from apps.operations import occupancy

    occupancy.join()
    load_django()
    if migrate:
        from apps.operations.upgrading import upgrade
        from apps.providers.keys import read_stored_keys

        with database_failures():
            if backup := upgrade():
                print(f"The database was upgraded. It was first saved as {backup}", file=sys.stderr)
            read_stored_keys()


@importing()
def start_reading(*further_apps: str, migrate: bool = True) -> None:
    """For commands that only list rows. Loading few apps halves their start-up."""
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    from django.apps import apps

    from apps.operations import occupancy, upgrading

    occupancy.join()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Accessing the database during app initialization")
        with database_failures(), upgrading.alone_with_the_schema():
            is_current = upgrading.is_current()
    if is_current:
        apps.populate([*BASE_APPS, *further_apps])
    elif migrate:
        start_django()
    else:
        raise WorkError("This version has not been started on this database yet.")


@importing()
def load_django() -> None:
    import django
    from django.urls import set_urlconf

    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    django.setup()
    set_urlconf(PAGES)  # for this thread, until it handles a request


@contextmanager
def database_failures() -> Iterator[None]:
    from django.db import Error

    try:
        yield
    except Error as error:
        raise WorkError(f"The database cannot be used: {' '.join(str(error).split())}") from error


def local_user() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"
