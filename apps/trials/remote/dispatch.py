"""The coordinator's side of calls that run in other slots: it sends them, and waits for their ends."""

import math
import threading
import time
from collections.abc import Collection, Iterable, Sequence

from django.db import connection

from apps.jobs import leases, runner, services
from apps.jobs.context import JobContext
from apps.jobs.models import Job, Queue, Worker
from apps.jobs.presence import this_folder
from apps.jobs.reconnecting import patiently
from apps.targets.participants import Participant
from apps.trials.models import RemoteCall, TrialRun
from apps.trials.remote import packs
from apps.trials.remote.messages import encode
from apps.trials.remote.requirements import Requirements, requirements_of
from apps.trials.store import Store

GRACE_SECONDS = 1  # for a worker to claim a call, before the coordinator does
CHORE_SECONDS = 2
SHORTEST_NAP, LONGEST_NAP = 0.02, 0.25


class Dispatcher:
    """Its length is the number of calls in flight."""

    def __init__(self, run: TrialRun, job: JobContext, store: Store, kind: str) -> None:
        """`kind` names the job handler that makes the calls."""
        self._run, self._job, self._store, self._kind = run, job, store, kind
        self._sent: dict[int, float] = {}  # when, by part
        self._workers: list[Worker] = []
        self._workers_seen = self._chores_done = -math.inf
        self._grace: float = GRACE_SECONDS
        self._own: set[int] = set()
        self._ended = threading.Event()

    def __len__(self) -> int:
        return len(self._sent)

    def slots(self, limit: int | None) -> int:
        if limit == 1 or self._job.job.inline:
            return limit or 1
        if time.monotonic() - self._workers_seen > CHORE_SECONDS:
            self._workers = patiently(lambda: Worker.objects.serving(Queue.CALLS))
            self._workers_seen = time.monotonic()
        total = max(1, sum(worker.slots for worker in self._workers))
        return min(total, limit or total)

    def ship(self, commits: Iterable[str]) -> None:
        """Puts the commits where workers on other machines find them.

        Call it before `send` and outside its transaction, because packing a large commit takes a while.
        """
        self._store.copy(
            packs.task_commits(self._run)
        )  # a worker with this data folder may lack the repository
        if any(worker.folder != this_folder() for worker in self._workers):
            for commit in set(commits):
                packs.ship(self._run, self._store, commit)

    def send(self, requests: Sequence[str], participant: Participant) -> None:
        """Call inside a job transaction."""
        arguments = {"needs": encode(Requirements, requirements_of(self._run, participant))}
        parts = services.submit_parts(self._job.job, self._kind, [arguments] * len(requests))
        calls = [
            RemoteCall(run_id=self._run.pk, part=part, request=request)
            for part, request in zip(parts, requests, strict=True)
        ]
        self.follow(RemoteCall.objects.bulk_create(calls))

    def record(self, request: str, answer: str) -> RemoteCall:
        """A call that the coordinator made itself. Call inside a job transaction."""
        job = self._job.job
        part = Job.with_parts.create(
            kind=self._kind,
            queue=Queue.CALLS,
            parent=job,
            repository_id=job.repository_id,
            state=Job.State.DONE,
        )
        return RemoteCall.objects.create(run_id=self._run.pk, part=part, request=request, answer=answer)

    def left_behind(self) -> list[RemoteCall]:
        """The calls of a coordinator that was killed, or gave the run back."""
        return list(RemoteCall.objects.filter(run=self._run.pk, part__kind=self._kind).select_related("part"))

    def follow(self, calls: Iterable[RemoteCall]) -> None:
        self._sent |= {call.part_id: time.monotonic() for call in calls}

    def wait(self) -> list[RemoteCall]:
        """Until at least one has ended."""
        started = time.monotonic()
        while True:
            self._job.check()
            if ended := patiently(self._look):
                return ended
            patiently(self._help_out)
            self._nap(time.monotonic() - started)

    def recall(self) -> list[RemoteCall]:
        """Stops them all. One that does not answer within a lease comes back without an answer."""
        for part in Job.with_parts.filter(pk__in=self._sent):
            services.stop(part)
        started, ended = time.monotonic(), self._look()
        while self._sent and time.monotonic() - started < leases.LEASE.total_seconds():
            leases.recover()
            self._nap(time.monotonic() - started)
            ended += self._look()
        return ended + self._take(list(self._sent))

    def _look(self) -> list[RemoteCall]:
        active = set(Job.with_parts.active().filter(pk__in=self._sent).values_list("pk", flat=True))
        return self._take([part for part in self._sent if part not in active])

    def _take(self, parts: Collection[int]) -> list[RemoteCall]:
        ended = list(RemoteCall.objects.filter(part__in=parts).select_related("part").order_by("pk"))
        for part in parts:
            del self._sent[part]
            # While no worker takes this run's calls, waiting for one is time lost in every round.
            self._grace = 0 if part in self._own else GRACE_SECONDS
            self._own.discard(part)
        if any(call.part.error for call in ended):
            self._workers_seen = -math.inf  # one may have gone, or a new one may need the commits
        return ended

    def _help_out(self) -> None:
        """The coordinator makes a call whenever no worker is making one, so it never waits for ever."""
        now, inline = time.monotonic(), self._job.job.inline
        if now - self._chores_done > CHORE_SECONDS:
            self._chores_done = now
            leases.recover()
            if not inline:
                self._wake_again([part for part, sent in self._sent.items() if now - sent > GRACE_SECONDS])
        if inline:
            unclaimed = [part for part in self._sent if part not in self._own]
        elif (
            now - min(self._sent.values()) < self._grace
            or Job.with_parts.filter(pk__in=self._sent, state=Job.State.RUNNING).exists()
        ):
            return
        else:
            unclaimed = [max(self._sent)]  # workers take the oldest
        for part in filter(None, map(leases.claim, unclaimed)):
            self._own.add(part.pk)
            threading.Thread(target=self._make, args=[part], name="call", daemon=True).start()

    def _wake_again(self, parts: Collection[int]) -> None:
        """One message for each worker is enough, because a slot goes on to the next call by itself."""
        services.wake(list(Job.with_parts.filter(pk__in=parts, state=Job.State.QUEUED)[: len(self._workers)]))

    def _make(self, part: Job) -> None:
        try:
            runner.run(JobContext(part))
        finally:
            connection.close()
            self._ended.set()

    def _nap(self, waited: float) -> None:
        self._ended.wait(min(LONGEST_NAP, max(SHORTEST_NAP, waited / 100)))
        self._ended.clear()


def forget(calls: Iterable[RemoteCall]) -> None:
    """A slot that still works on one finds its lease gone, and stops."""
    Job.with_parts.filter(pk__in=[call.part_id for call in calls]).delete()
