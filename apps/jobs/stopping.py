from django.db import transaction

from apps.accounts import audit
from apps.jobs import services
from apps.jobs.models import Job


@transaction.atomic
def stop_for(job: Job, by: str) -> None:
    """A person's Stop, which the audit log keeps."""
    if job.is_active:
        services.stop(job)
        audit.record(
            "job stopped", by, job.title, repository=job.repository.slug, link=job.get_absolute_url()
        )
