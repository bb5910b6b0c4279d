from datetime import timedelta

from django.db import models
from django.utils import timezone

SILENT_AFTER = timedelta(seconds=30)
LOW_BYTES = 1024**3


class Scheduler(models.Model):
    """The pulse of a machine's scheduler."""

    host = models.CharField(max_length=255, unique=True)
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ("-seen_at",)

    def __str__(self) -> str:
        return self.host

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.seen_at < SILENT_AFTER


class DataFolder(models.Model):
    """The last measurement of a data folder. Walking one takes too long for a page."""

    identity = models.CharField(max_length=32, unique=True)  # containers share a folder under several names
    host = models.CharField(max_length=255)
    path = models.TextField()
    parts = models.JSONField()  # bytes, by what they hold
    free_bytes = models.BigIntegerField()
    disk_bytes = models.BigIntegerField()
    measured_at = models.DateTimeField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.path} on {self.host}"

    @property
    def is_low(self) -> bool:
        return self.free_bytes < LOW_BYTES
