"""Starts Django, for the commands that need the database."""

import getpass
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from apps.core.errors import WorkError
from apps.operations import occupancy


def start_django(*, migrate: bool = True) -> None:
    occupancy.join()
    load_django()
    if migrate:
        from apps.operations.upgrading import upgrade

        with database_failures():
            if backup := upgrade():
                print(f"The database was upgraded. It was first saved as {backup}", file=sys.stderr)


def load_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()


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
