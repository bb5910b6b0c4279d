from apps.jobs import leases, schedule, services
from apps.jobs.context import JobContext
from apps.jobs.models import Job
from apps.jobs.runner import handles
from apps.repos import sync
from apps.repos.models import Repository

schedule.every(2, leases.recover)
schedule.every(2, leases.forget_lost_workers)
schedule.every(2, services.wake_waiting)
schedule.every(2, services.stop_orphans)


def submit_sync(repository: Repository, by: str, *, inline: bool = False) -> Job:
    title = f"{'Fetch' if repository.exists else 'Clone'} {repository.location}"
    link = repository.get_absolute_url()
    return services.submit("sync", repository, title=title, by=by, link=link, inline=inline)


@handles("sync")
def clone_or_fetch(context: JobContext) -> None:
    repository = context.job.repository
    context.progress(context.job.title)
    if repository.url and not repository.exists:
        sync.clone(repository, context.check)
        context.log(f"Cloned into {repository.path}.")
    else:
        context.log(sync.fetch(repository, context.check))
