from django.db import models
from django.urls import reverse

from apps.repos.models import Repository


class JobQuerySet(models.QuerySet["Job"]):
    def active(self) -> "JobQuerySet":
        return self.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING))


class Job(models.Model):
    """The row is the work; a queue message only wakes a worker to look at it."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        STOPPED = "stopped"

    kind = models.CharField(max_length=64)
    arguments = models.JSONField(default=dict)
    title = models.TextField()
    link = models.TextField(blank=True)  # the page that shows its result
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="jobs")
    started_by = models.CharField(max_length=150)
    # A command line runs its own jobs, with its own environment: workers leave them alone.
    inline = models.BooleanField(default=False)

    state = models.CharField(max_length=16, choices=State, default=State.QUEUED, db_index=True)
    error = models.TextField(blank=True)
    stops = models.PositiveIntegerField(default=0)  # how often Stop was pressed

    token = models.CharField(max_length=32, blank=True)
    holder = models.CharField(max_length=320, blank=True)
    lease_until = models.DateTimeField(null=True)
    lost_leases = models.PositiveIntegerField(default=0)
    woken_at = models.DateTimeField(null=True)

    progress_text = models.TextField(blank=True)
    progress_done = models.BigIntegerField(default=0)
    progress_total = models.BigIntegerField(default=0)

    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:job", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)

    def recent_log(self, lines: int = 200) -> list["LogLine"]:
        return list(self.log.order_by("-pk")[:lines])[::-1]


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text
