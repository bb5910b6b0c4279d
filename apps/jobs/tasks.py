from typing import Any

from celery.signals import worker_shutting_down
from django.db import connection
from kombu import Queue as BrokerQueue

from apps.jobs import runner
from apps.jobs.context import shutting_down
from apps.jobs.models import Job, Queue
from apps.jobs.slots import Slots, is_worth_passing_on
from config.celery import app

app.conf.update(task_default_queue=Queue.JOBS.value, task_queues=[BrokerQueue(name) for name in Queue.values])

slots: Slots | None = None  # set by apps.jobs.worker. A plain `celery worker` has only its pool's limit


@app.task(name="jobs.work")
def work(job_id: int, hops: int = 0) -> None:
    try:
        job = Job.with_parts.filter(pk=job_id, state=Job.State.QUEUED, inline=False).first()
        if job is None:
            return
        if slots is None:
            runner.work(job_id)
        elif not slots.answer(job) and is_worth_passing_on(job, hops):
            work.apply_async((job_id, hops + 1), queue=job.queue)
    finally:
        connection.close()


@worker_shutting_down.connect
def give_jobs_back(**_: Any) -> None:
    shutting_down.set()
