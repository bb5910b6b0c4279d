from django.db import models

from apps.core.encryption import WrongKeyError, decrypt
from apps.jobs.models import Job
from apps.repos.models import Repository


class Webhook(models.Model):
    label = models.TextField()  # the address without its path, where chat services put their secret
    encrypted_url = models.TextField()
    encrypted_secret = models.TextField()  # not hashed, since signing needs it whole
    added_by = models.CharField(max_length=150)
    added_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.label

    @property
    def url(self) -> str:
        return decrypt(self.encrypted_url)

    @property
    def secret(self) -> str:
        return decrypt(self.encrypted_secret)

    @property
    def problem(self) -> str:
        """Why nothing can be sent to it; empty when something can."""
        try:
            decrypt(self.encrypted_secret)
        except WrongKeyError as error:
            return f"The webhook's secret cannot be read. {error} Or remove the webhook and add it again."
        return ""


class Delivery(models.Model):
    """One end of a run, announced to one webhook. Each attempt is a job."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")
    ended_job = models.BigIntegerField()  # a resumed run has a new job, and ends again
    message_id = models.CharField(max_length=40)
    payload = models.JSONField()

    due_at = models.DateTimeField(null=True, db_index=True)  # none once delivered or given up
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest attempt
    attempts = models.PositiveSmallIntegerField(default=0)
    delivered = models.BooleanField(default=False)
    answer = models.TextField(blank=True)

    class Meta:
        ordering = ("-pk",)
        constraints = (models.UniqueConstraint(fields=("webhook", "ended_job"), name="announced_once"),)

    def __str__(self) -> str:
        return self.message_id

    @property
    def state(self) -> str:
        return "done" if self.delivered else "pending" if self.due_at else "failed"
