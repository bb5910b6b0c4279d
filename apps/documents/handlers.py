from apps.documents import index, services
from apps.documents.scanning import signatures
from apps.jobs.context import JobContext
from apps.jobs.runner import handles


@handles(services.INDEX_JOB)
def build_index(context: JobContext) -> None:
    repository = context.job.repository
    files = index.outdated(repository, signatures(repository.root))
    index.read_in(repository, files, _progress(context, "Reading"))


@handles(services.PROPOSE_JOB)
def prepare_proposal(context: JobContext) -> None:
    job = context.job
    if job.link:  # the proposal was made just before a crash
        return
    versions, typed = dict.fromkeys(job.arguments["paths"], ""), job.arguments["typed"]
    batch = services.plan_batch(job.repository, versions, typed, _progress(context, "Preparing"))
    if batch.skipped:
        context.log("\n".join(f"Left out {reason}" for reason in batch.skipped))
    with context.transaction():
        job.link = services.propose_batch(job.repository, batch, typed, job.started_by).get_absolute_url()
        job.save(update_fields=["link"])


def _progress(context: JobContext, doing: str) -> index.Progress:
    def report(done: int, total: int) -> None:
        context.check()
        context.progress(f"{doing} documents: {done:,} of {total:,}", done, total)

    return report
