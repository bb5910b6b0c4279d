"""How the installation is doing, for the page and the command."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings
from django.db import connection
from django.db.models import Count, Min
from django.template.defaultfilters import filesizeformat

from apps.core.home import data_folder
from apps.jobs.models import Job, Queue, Worker
from apps.operations.models import LOW_BYTES, DataFolder, Scheduler

PURPOSES = {
    Queue.JOBS: "Reviews, scans and imports",
    Queue.RUNS: "Runs, which wait for their calls",
    Queue.CALLS: "Evaluator and proposer calls",
}


@dataclass(frozen=True)
class QueueLoad:
    name: str
    purpose: str
    slots: int
    running: int
    waiting: int
    oldest: datetime | None  # of those that wait


@dataclass(frozen=True)
class Status:
    workers: list[tuple[Worker, int]]  # each with the number of jobs that it holds
    schedulers: list[Scheduler]
    queues: list[QueueLoad]
    folders: list[DataFolder]
    free_bytes: int
    database: str
    database_bytes: int
    broker: str
    broker_failure: str

    @property
    def problems(self) -> list[str]:
        return list(self._problems())

    def _problems(self) -> Iterator[str]:
        if not self.schedulers:
            yield "No scheduler is running, so lost jobs are not recovered. Start `overgraft scheduler`."
        if unserved := [queue.name for queue in self.queues if not queue.slots]:
            yield f"No worker serves these queues: {', '.join(unserved)}. Start `overgraft worker`."
        if self.broker_failure:
            yield f"Redis does not answer, so new jobs wait: {self.broker_failure}"
        if self.free_bytes < LOW_BYTES:
            yield f"Only {filesizeformat(self.free_bytes)} is free on the data folder's disk."
        else:
            for folder in (each for each in self.folders if each.is_low):
                yield f"Only {filesizeformat(folder.free_bytes)} was free at {folder}."


def read() -> Status:
    workers = list(Worker.objects.alive())
    active = Job.with_parts.active().filter(inline=False).order_by()
    held = dict(active.filter(state=Job.State.RUNNING).values_list("holder").annotate(Count("pk")))
    rows = active.values_list("queue", "state").annotate(Count("pk"), Min("created_at"))
    loads = {(queue, state): (count, oldest) for queue, state, count, oldest in rows}
    queues = [
        QueueLoad(
            queue.value,
            PURPOSES[queue],
            sum(worker.slots for worker in workers if queue in worker.queues),
            loads.get((queue, Job.State.RUNNING), (0, None))[0],
            *loads.get((queue, Job.State.QUEUED), (0, None)),
        )
        for queue in Queue
    ]
    on_redis = not settings.CELERY_BROKER_URL.startswith("filesystem:")
    return Status(
        workers=[(worker, held.get(worker.name, 0)) for worker in workers],
        schedulers=[each for each in Scheduler.objects.all() if each.is_alive],
        queues=queues,
        folders=list(DataFolder.objects.all()),
        free_bytes=shutil.disk_usage(data_folder()).free,
        database=connection.display_name,
        database_bytes=_database_bytes(),
        broker="Redis" if on_redis else "the data folder",
        broker_failure=_redis_failure() if on_redis else "",
    )


def is_alive(role: str, host: str) -> bool:
    if role == "worker":
        return Worker.objects.alive().filter(name__startswith=f"{host}/").exists()
    return any(each.is_alive for each in Scheduler.objects.filter(host=host))


def last_backup() -> datetime | None:
    stamp = data_folder() / "last-backup"
    return datetime.fromtimestamp(stamp.stat().st_mtime, UTC) if stamp.exists() else None


def _database_bytes() -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            if connection.vendor == "sqlite"
            else "SELECT pg_database_size(current_database())"
        )
        return int(cursor.fetchone()[0])


def _redis_failure() -> str:
    from kombu.exceptions import OperationalError

    from config.celery import app

    try:
        with app.connection_for_write() as link:
            link.ensure_connection(max_retries=0)
    except OperationalError as error:
        return str(error)
    return ""
