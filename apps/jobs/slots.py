"""A worker's slots. Each queue has its own, and a slot that comes free takes the oldest waiting job."""

import threading

from apps.jobs import runner
from apps.jobs.context import shutting_down
from apps.jobs.models import Job, LogLine, Worker


class Slots:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._free = {queue: threading.Semaphore(worker.slots) for queue in worker.queues}
        self._telling = threading.Lock()  # several messages arrive at once, and the log needs one line

    def answer(self, job: Job) -> bool:
        """False when this worker cannot take the job now."""
        if not self._can_do(job) or not self._try(job):
            return False
        # Looked for after the slot is freed, so a message that found every slot busy is not missed.
        while (following := self._next(job.queue)) and self._try(following):
            pass
        return True

    def _try(self, job: Job) -> bool:
        free = self._free[job.queue]
        if shutting_down.is_set() or not free.acquire(blocking=False):
            return False
        try:
            runner.work(job.pk)
        finally:
            free.release()
        return True

    def _next(self, queue: str) -> Job | None:
        waiting = Job.with_parts.filter(state=Job.State.QUEUED, queue=queue, inline=False).order_by("pk")
        return next(filter(self._can_do, waiting), None)

    def _can_do(self, job: Job) -> bool:
        if job.queue not in self._free:
            return False
        if cause := runner.obstacle(job, self._worker):
            text = f"The worker on {self._worker} leaves work to the others, because {cause}."
            line = {"job_id": job.parent_id or job.pk, "text": text}
            with self._telling:
                if not LogLine.objects.filter(**line).exists():
                    LogLine.objects.create(**line)
        return not cause


def is_worth_passing_on(job: Job, hops: int) -> bool:
    """Whether another worker may have a free slot. The broker hands messages to the workers in turn."""
    workers = Worker.objects.serving(job.queue)
    busy = Job.with_parts.filter(state=Job.State.RUNNING, queue=job.queue, inline=False)
    return hops < 2 * (len(workers) - 1) and busy.count() < sum(worker.slots for worker in workers)
