from apps.accounts import audit
from apps.jobs import leases, schedule, services
from apps.jobs.context import JobContext
from apps.jobs.models import Job
from apps.jobs.runner import handles
from apps.repos import sync
from apps.repos.models import Repository

SYNC, CLONE_PUSH = "sync", "sync.push"

schedule.every(2, leases.recover)
schedule.every(2, leases.forget_lost_workers)
schedule.every(2, services.wake_waiting)
schedule.every(2, services.stop_orphans)


def submit_sync(repository: Repository, by: str, *, inline: bool = False) -> Job:
    title = f"{'Fetch' if repository.exists else 'Clone'} {repository.location}"
    link = repository.get_absolute_url()
    return services.submit(SYNC, repository, title=title, by=by, link=link, inline=inline)


@handles(SYNC)
def clone_or_fetch(context: JobContext) -> None:
    repository = context.job.repository
    context.progress(context.job.title)
    if repository.url and not repository.exists:
        sync.clone(repository, context.check)
        context.log(f"Cloned into {repository.path}.")
    else:
        context.log(sync.fetch(repository, context.check))


def submit_clone_push(repository: Repository, commit: str, branch: str, by: str) -> Job:
    title, link = f"Push to {branch}", repository.get_absolute_url()
    return services.submit(
        CLONE_PUSH, repository, title=title, by=by, link=link, commit=commit, branch=branch
    )


@handles(CLONE_PUSH)
def push_clone(context: JobContext) -> None:
    job = context.job
    commit, branch = job.arguments["commit"], job.arguments["branch"]
    context.progress(job.title)
    sync.push(job.repository, commit, branch, context.check)
    audit.record("commits pushed", job.started_by, f"{commit} to {branch}", repository=job.repository.slug)
    context.log(f"{branch} on {job.repository.location} is now at {commit[:10]}.")
