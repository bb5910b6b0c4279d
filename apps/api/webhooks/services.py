"""Adding, testing and removing webhooks."""

from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.api.models import Webhook
from apps.core.encryption import encrypt
from apps.core.errors import InputError, WorkError


@transaction.atomic
def add(url: str, by: str) -> Webhook:
    from apps.api.webhooks import sending

    sending.check_url(url)
    if any(not each.problem and each.url == url for each in Webhook.objects.all()):
        raise InputError("That address has a webhook already. For a new secret, remove it and add it again.")
    parts = urlsplit(url)
    webhook = Webhook.objects.create(
        label=f"{parts.scheme}://{parts.netloc}{'/…' if parts.path.strip('/') or parts.query else ''}",
        encrypted_url=encrypt(url),
        encrypted_secret=encrypt(sending.new_secret()),
        added_by=by,
    )
    audit.record("webhook added", by, str(webhook))
    return webhook


@transaction.atomic
def remove(webhook: Webhook, by: str) -> None:
    audit.record("webhook removed", by, str(webhook))
    webhook.delete()


def ping(webhook: Webhook) -> str:
    from apps.api.webhooks import sending

    if webhook.problem:
        raise WorkError(webhook.problem)
    text = "Overgraft can reach this webhook."
    payload = {"type": "ping", "timestamp": timezone.now().isoformat(), "text": text, "data": {}}
    answer = sending.post(webhook.url, webhook.secret, sending.new_message_id(), payload)
    if not answer.accepted:
        raise WorkError(answer.words)
    return answer.words
