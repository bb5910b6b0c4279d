from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from apps.accounts import audit
from apps.experiments.models import Run


def record_run(action: str, run: Run, by: str) -> None:
    detail = f"{run}{f' of {run.target}' if run.target else ''}, from {run.base_commit[:10]}"
    audit.record(action, by, detail, repository=run.repository.slug, link=run.get_absolute_url())


@receiver(post_save, sender=Run)
def _record_start(instance: Run, created: bool, **_: Any) -> None:
    """On the row itself, so that no kind of run can start unrecorded."""
    if created:
        record_run("run started", instance, instance.started_by)
