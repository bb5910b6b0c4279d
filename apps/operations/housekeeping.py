"""Retention and disk measurement, in a thread: they can take minutes, and lease recovery must not wait."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import connection

from apps.core.files import locked
from apps.core.home import data_folder
from apps.environments import remove_unused_environments
from apps.experiments import snapshots
from apps.operations import old_snapshots, retention, usage
from apps.trials import record_files

logger = logging.getLogger(__name__)

EVERY_SECONDS = 900


def start() -> None:
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def tidy() -> None:
    folder = data_folder()
    chores = (
        partial(retention.remove_idle_checkouts, folder, settings.KEEP_CHECKOUTS_DAYS),
        partial(remove_unused_environments, settings.KEEP_CHECKOUTS_DAYS),
        partial(snapshots.sweep),
        partial(old_snapshots.remove_all),
        partial(record_files.sweep, settings.KEEP_RECORDS_DAYS),
        partial(retention.rotate_log, folder, settings.KEEP_LOGS_DAYS),
        partial(retention.remove_old_upgrade_backups, folder),
        partial(retention.remove_unfinished_backups, folder),
        partial(retention.remove_old_rows, settings.KEEP_LOGS_DAYS),
        partial(usage.measure, folder),
    )
    with suppress(BlockingIOError), locked(folder / "locks" / "housekeeping", wait=False):
        for chore in chores:
            try:
                chore()
            except Exception:
                logger.exception("The chore %s failed", chore.func.__name__)


def _keep_house() -> None:
    while True:
        tidy()
        connection.close()
        time.sleep(EVERY_SECONDS)
