"""Who may work on a job. Every change of hands is one conditional update."""

import os
import secrets
import socket
from datetime import timedelta

import psutil
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.jobs.models import SILENCE, Job, LogLine, Worker

LEASE = timedelta(seconds=20)
GRACE_AFTER_RESTART = timedelta(seconds=8)
MOST_LOST_LEASES = 5  # a job that keeps killing its worker must not come back for ever


def claim(job_id: int) -> Job | None:
    token = secrets.token_hex(16)
    Job.with_parts.filter(pk=job_id, state=Job.State.QUEUED).update(
        state=Job.State.RUNNING, token=token, holder=this_process(), lease_until=timezone.now() + LEASE
    )
    return Job.with_parts.filter(pk=job_id, token=token).first()


def held(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as this claim on it stands."""
    return Job.with_parts.filter(pk=job.pk, token=job.token, state=Job.State.RUNNING)


def renew(job: Job) -> bool:
    return bool(held(job).update(lease_until=timezone.now() + LEASE))


def limit_idle_transaction() -> None:
    """A holder that is paused or cut off inside one would keep its row locked against recovery."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{LEASE.seconds}s'")


def finish(job: Job, state: str, error: str = "") -> None:
    held(job).update(state=state, error=error, token="", lease_until=None, finished_at=timezone.now())


def give_back(job: Job) -> None:
    if job.parent_id:
        finish(job, Job.State.STOPPED, "Its worker stopped before it had finished.")
    else:
        held(job).update(state=Job.State.QUEUED, token="", lease_until=None, woken_at=None)


def cancel(job: Job) -> bool:
    """Ends a job that nobody has claimed."""
    waiting = Job.with_parts.filter(pk=job.pk, state=Job.State.QUEUED)
    return bool(waiting.update(state=Job.State.STOPPED, finished_at=timezone.now()))


def recover() -> None:
    """Takes jobs from holders that died or stopped renewing."""
    for seen in Job.with_parts.filter(state=Job.State.RUNNING):
        has_lapsed = seen.lease_until and seen.lease_until < timezone.now()
        if _has_died(seen.holder) or (has_lapsed and not _database_has_just_started(seen)):
            _take_from_holder(seen)


def forget_lost_workers() -> None:
    for worker in Worker.objects.all():
        if _has_died(worker.name) or worker.seen_at < timezone.now() - SILENCE:
            Worker.objects.filter(pk=worker.pk, seen_at=worker.seen_at).delete()


def this_process() -> str:
    return f"{_place()} {os.getpid()}"


@transaction.atomic
def _take_from_holder(seen: Job) -> None:
    if not held(seen).select_for_update(skip_locked=True).exists():
        return  # waiting for its holder's transaction would hold up every other duty
    if not held(seen).filter(lease_until=seen.lease_until).update(lost_leases=F("lost_leases") + 1):
        return  # renewed or finished meanwhile
    if seen.inline:
        finish(seen, Job.State.STOPPED, "The command that ran this job ended before the job did.")
    elif seen.parent_id:
        give_back(seen)
    elif seen.lost_leases + 1 >= MOST_LOST_LEASES:
        cause = f"Its worker died {MOST_LOST_LEASES} times. The machine may be short of memory."
        finish(seen, Job.State.FAILED, cause)
    else:
        LogLine.objects.create(job=seen, text="The worker stopped answering. The job is queued again.")
        give_back(seen)


def _database_has_just_started(seen: Job) -> bool:
    """Nobody could renew while it was away, so the holders from before then get time to."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_postmaster_start_time()")
        started = cursor.fetchone()[0]
    return bool(seen.created_at < started > timezone.now() - GRACE_AFTER_RESTART)


def _place() -> str:
    """Process ids compare only within one machine and one container."""
    try:
        namespace = os.stat("/proc/self/ns/pid").st_ino  # noqa: PTH116
    except OSError:
        namespace = 0
    return f"{socket.gethostname()}/{namespace}"


def _has_died(holder: str) -> bool:
    """Spares the wait for the lease. A reused id looks alive, and then the lease decides."""
    place, _, pid = holder.rpartition(" ")
    if place != _place():
        return False
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
