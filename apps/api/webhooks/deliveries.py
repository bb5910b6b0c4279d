"""Announcing runs. The scheduler looks for ended jobs, so no crash can come between an end and its news."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.api.models import Delivery, Webhook
from apps.core.errors import WorkError
from apps.core.text import storable
from apps.experiments.models import Run
from apps.jobs.context import JobContext
from apps.jobs.models import Job
from apps.jobs.services import submit

KIND = "webhooks.deliver"
PAUSES = [timedelta(seconds=each) for each in (10, 60, 300, 1800, 7200, 28800)]  # before each retry
OLDEST_NEWS = timedelta(days=7)  # a command's run may end while no server is up
MOST_AT_ONCE = 20


def announce_ended_runs() -> None:
    for webhook in Webhook.objects.all():
        since = max(webhook.added_at, timezone.now() - OLDEST_NEWS)
        ended = Run.objects.filter(job__finished_at__gte=since, repository__removed_at=None)
        for run in ended.exclude(job__in=webhook.deliveries.values("ended_job")).order_by("pk")[
            :MOST_AT_ONCE
        ]:
            _announce(run, webhook)


def queue_due() -> None:
    """Waiting for a retry holds no worker: the next attempt becomes a job only when it is due."""
    due = Delivery.objects.filter(due_at__lte=timezone.now()).exclude(job__in=Job.objects.active())
    for delivery in due.select_related("repository", "job").order_by("pk")[:MOST_AT_ONCE]:
        with transaction.atomic():
            unchanged = Delivery.objects.filter(pk=delivery.pk, job=delivery.job, due_at=delivery.due_at)
            is_stopped = delivery.job is not None and delivery.job.state == Job.State.STOPPED
            if is_stopped or delivery.attempts > len(PAUSES):
                unchanged.update(due_at=None)
            elif unchanged.update(attempts=delivery.attempts + 1):
                title = f"Announce run {delivery.payload['data']['id']} to webhook {delivery.webhook_id}"
                job = submit(KIND, delivery.repository, title=title, by="Overgraft", delivery=delivery.pk)
                unchanged.update(job=job)


def attempt(job: JobContext) -> None:
    """After a crash the receiver may hear twice, and knows it by the message's id."""
    from apps.api.webhooks import sending

    row = Delivery.objects.filter(pk=job.job.arguments["delivery"], delivered=False)
    delivery = row.select_related("webhook").first()
    if delivery is None:
        return
    webhook = delivery.webhook
    if webhook.problem:
        answer = sending.Answer(accepted=False, words=webhook.problem)
    else:
        answer = sending.post(webhook.url, webhook.secret, delivery.message_id, delivery.payload)
    retries = not answer.accepted and delivery.attempts <= len(PAUSES)
    due_at = timezone.now() + PAUSES[delivery.attempts - 1] if retries else None
    with job.transaction():
        row.update(delivered=answer.accepted, answer=storable(answer.words), due_at=due_at)
    if not answer.accepted:
        raise WorkError(
            f"{answer.words} {'It will be tried again.' if retries else 'That was the last try.'}"
        )
    job.log(answer.words)


def _announce(run: Run, webhook: Webhook) -> None:
    from apps.api.webhooks import sending

    fields = {
        "repository": run.repository,
        "message_id": sending.new_message_id(),
        "payload": _payload(run),
        "due_at": timezone.now(),
    }
    Delivery.objects.get_or_create(webhook=webhook, ended_job=run.job_id, defaults=fields)


def _payload(run: Run) -> dict[str, Any]:
    from apps.api.schemas import RunRecord

    data = RunRecord.of(run).model_dump(mode="json")
    # Chat services show `text`, and read markup in it, so it holds none of the repository's own words.
    text = f"{run} of {run.repository.slug}: {run.state}. {data['url']}"
    return {"type": "run.finished", "timestamp": data["finished_at"], "text": text, "data": data}
