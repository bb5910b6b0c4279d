"""Removes only what can be made again or has aged out. Git stores and refs are never touched."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.contrib.sessions.models import Session
from django.utils import timezone

from apps.core.files import DRAFT_PREFIX, locked, remove
from apps.jobs.models import LogLine
from apps.operations.models import DataFolder, Scheduler

logger = logging.getLogger(__name__)

DAY = 24 * 3600
LARGEST_LOG = 10_000_000
MOST_OLD_LOGS = 20
UPGRADE_BACKUPS_KEPT, UPGRADE_BACKUP_DAYS = 3, 30
ROWS_A_STATEMENT = 900


def remove_idle_checkouts(folder: Path, days: int) -> None:
    for lock in folder.glob("work/*/checkouts/*.lock"):
        remove(lock.with_suffix(".removing"))
        if _is_older(lock.with_suffix(""), days):
            remove_checkout(lock)


def remove_checkout(lock: Path) -> None:
    """Unless it is in use."""
    slot, doomed = lock.with_suffix(""), lock.with_suffix(".removing")
    remove(doomed)
    # Its borrower holds this lock. The file stays, or two borrowers could each lock their own.
    with suppress(BlockingIOError, FileNotFoundError), locked(lock, wait=False):
        slot.rename(doomed)  # so that a crash cannot leave half a checkout in the pool
        logger.info("Removing an idle checkout", extra={"path": str(slot)})
    remove(doomed)


def rotate_log(folder: Path, days: int) -> None:
    """Every process notices that the file has moved, and starts a new one."""
    log, archive = folder / "overgraft.log", folder / "logs"
    if log.exists() and log.stat().st_size > LARGEST_LOG:
        archive.mkdir(exist_ok=True)
        log.rename(archive / f"overgraft-{datetime.now(UTC):%Y%m%d-%H%M%S}.log")
    for age, old in enumerate(sorted(archive.glob("overgraft-*.log"), reverse=True)):
        if _is_older(old, days) or (days and age >= MOST_OLD_LOGS):
            old.unlink()


def remove_old_upgrade_backups(folder: Path) -> None:
    for backup in sorted(folder.glob("backups/before-upgrade-*.tar.gz"))[:-UPGRADE_BACKUPS_KEPT]:
        if _is_older(backup, UPGRADE_BACKUP_DAYS):
            backup.unlink()


def remove_unfinished_backups(folder: Path) -> None:
    """A backup that was killed leaves a copy of the database, and part of an archive."""
    for pattern in (".backup-*", f"{DRAFT_PREFIX}*"):
        for leftover in (folder / "backups").glob(pattern):
            if _is_older(leftover, 1):
                remove(leftover)


def remove_old_rows(days: int) -> None:
    now = timezone.now()
    Session.objects.filter(expire_date__lt=now).delete()
    Scheduler.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
    DataFolder.objects.filter(measured_at__lt=now - timedelta(days=1)).delete()
    if days:
        old = LogLine.objects.filter(job__finished_at__lt=now - timedelta(days=days))
        # In short statements, so that other writers to SQLite get their turn.
        while batch := list(old.values_list("pk", flat=True)[:ROWS_A_STATEMENT]):
            LogLine.objects.filter(pk__in=batch).delete()


def _is_older(path: Path, days: int) -> bool:
    return days > 0 and path.exists() and time.time() - path.stat().st_mtime > days * DAY
