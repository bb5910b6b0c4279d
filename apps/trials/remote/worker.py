"""A slot's side of a remote call. It reads the database and its data folder, never the repository."""

from datetime import datetime
from functools import lru_cache

from apps.core.errors import OvergraftError
from apps.jobs.context import Interruption, JobContext
from apps.sandbox import Sandbox
from apps.trials.models import RemoteCall, TrialRun
from apps.trials.remote import packs
from apps.trials.remote.messages import decode, encode
from apps.trials.trial import Evaluator
from apps.trials.types import BatchResult, TrialRequest
from apps.trials.workspace import Workspace, sandbox_of

RECENT_RUNS = 8


def evaluate(job: JobContext) -> None:
    requests = decode(list[TrialRequest], request_of(job))
    commit = requests[0].commit
    try:
        workspace = workspace_for(job, commit).side_of(commit)
        evaluator = Evaluator(workspace)
        if not workspace.target.evaluator.command:  # a command's checkout is prepared as it is borrowed
            evaluator.prepare(commit if commit == workspace.other_commit else workspace.base_commit)
        job.check()
    except (OvergraftError, OSError, Interruption):
        answer(job, encode(BatchResult, BatchResult(began=False)))
        raise
    answer(job, encode(BatchResult, evaluator.run(requests)))
    job.check()


def request_of(job: JobContext) -> str:
    return RemoteCall.objects.values_list("request", flat=True).get(part=job.job)


def workspace_for(job: JobContext, commit: str) -> Workspace:
    """With that commit in its store."""
    run, sandbox = _run_of(*RemoteCall.objects.values_list("run", "run__created_at").get(part=job.job))
    workspace = Workspace(run, job, sandbox)
    packs.receive(run, workspace.store, commit)
    return workspace


def answer(job: JobContext, message: str) -> None:
    with job.transaction():
        RemoteCall.objects.filter(part=job.job).update(answer=message)


@lru_cache(maxsize=RECENT_RUNS)
def _run_of(run_id: int, created_at: datetime) -> tuple[TrialRun, Sandbox]:
    """Slots read only what a run froze. The time tells runs apart where a restore has reused an id."""
    calls = RemoteCall.objects.filter(run=run_id, run__created_at=created_at)
    run = calls.select_related("run__repository")[:1].get().run
    return run, sandbox_of(run)
