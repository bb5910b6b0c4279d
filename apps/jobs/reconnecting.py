"""Rides out a restart of the database server."""

import time
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connection

T = TypeVar("T")

DATABASE_FAULTS = (OperationalError, InterfaceError, InternalError)
# PostgreSQL's connection errors, its shutdowns, and its ending of a transaction that stood idle.
DISCONNECTED_STATES = ("08", "57P", "25P03")
PATIENCE_SECONDS, PAUSE_SECONDS = 30, 0.5


def is_disconnection(error: Exception) -> bool:
    """Tells a server that went away from one that answered with an error, such as a full disk."""
    state = getattr(error.__cause__, "sqlstate", None)
    return connection.vendor != "sqlite" and (state is None or state.startswith(DISCONNECTED_STATES))


def patiently(action: Callable[[], T]) -> T:
    """For an action that can be repeated. Inside a transaction it cannot, and the error is raised."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return action()
        except DATABASE_FAULTS as error:
            if connection.in_atomic_block or not is_disconnection(error) or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(PAUSE_SECONDS)
