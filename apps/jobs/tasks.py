from typing import Any

from celery.signals import worker_shutting_down
from django.db import connection

from apps.jobs import runner
from apps.jobs.context import shutting_down
from config.celery import app


@app.task(name="jobs.work")
def work(job_id: int) -> None:
    try:
        runner.work(job_id)
    finally:
        connection.close()


@worker_shutting_down.connect
def give_jobs_back(**_: Any) -> None:
    shutting_down.set()
