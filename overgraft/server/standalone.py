"""Starts a role that runs apart from the others, perhaps before its database does."""

import logging
import os
import signal
import time

from apps.core.home import create_data_folder, models_folder
from overgraft.bootstrap import database_failures, start_django

logger = logging.getLogger(__name__)

RETRY_SECONDS = 1
COMPLAIN_EVERY = 30  # tries


def start_role(role: str, *, migrate: bool = True) -> None:
    """Returns when the database answers and has this version's schema."""
    folder = create_data_folder()
    os.environ.update(OVERGRAFT_HOME=str(folder), OVERGRAFT_MODELS=str(models_folder()))
    os.environ.setdefault("OVERGRAFT_LOG_STDERR", "1")
    start_django(migrate=False)
    os.chdir(folder)  # Celery imports from the working folder, where any config.py would do
    from django.db import connection

    tries = 0
    with database_failures():
        while obstacle := _obstacle(migrate):
            if tries % COMPLAIN_EVERY == 0:
                logger.warning("Waiting for the database", extra={"role": role, "cause": obstacle})
            connection.close()
            tries += 1
            time.sleep(RETRY_SECONDS)
    connection.close()
    logger.info("Started", extra={"role": role})


def endings() -> list[int]:
    """A list that gains an item when the process is asked to end."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: received.append(number))
    return received


def _obstacle(migrate: bool) -> str:
    from django.db import OperationalError, connection

    from apps.operations import upgrading

    try:
        if connection.vendor == "postgresql":
            connection.ensure_connection()
    except OperationalError as error:
        return " ".join(str(error).split())
    if migrate:
        upgrading.upgrade()
    return "" if upgrading.is_current() else "it is not migrated yet. Start `overgraft web` of this version."
