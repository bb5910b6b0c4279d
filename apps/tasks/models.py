from django.db import models

from apps.repos.models import Repository
from apps.tasks.reasons import OF_THE_ENVIRONMENT, Reason

MINING, REWRITING = "tasks.mine", "tasks.rewrite"  # kinds of job


class Examination(models.Model):
    """What mining made of one change. The task itself lives only in the repository's cases file."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="examinations")
    cases = models.TextField()  # the path of the file that it was examined for
    commit = models.CharField(max_length=64)
    subject = models.TextField()
    committed_at = models.DateTimeField()
    reason = models.CharField(max_length=16, choices=Reason, blank=True)  # blank where it gave a task
    detail = models.TextField(blank=True)
    log = models.TextField(blank=True)
    fingerprint = models.CharField(max_length=64, blank=True)  # of its code, if it was run
    setup = models.CharField(max_length=64)  # a digest of the settings that it was run with

    class Meta:
        ordering = ("-committed_at", "pk")
        constraints = (
            models.UniqueConstraint(fields=("repository", "cases", "commit"), name="one_examination"),
        )

    def __str__(self) -> str:
        return f"{self.commit[:10]} {self.subject}"

    @property
    def explanation(self) -> str:
        return f"{self.get_reason_display()}. {self.detail}".strip()

    @property
    def blames_environment(self) -> bool:
        return self.reason in OF_THE_ENVIRONMENT
