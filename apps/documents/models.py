from django.db import models

from apps.repos.models import Repository


class Document(models.Model):
    """A row of the index. The file is the truth, and the row is rebuilt whenever the file changes."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="documents")
    path = models.TextField()
    signature = models.CharField(max_length=100)  # from stat, so that an unchanged file need not be read
    version = models.CharField(max_length=32, blank=True)  # of the content
    title = models.TextField(blank=True)
    type = models.TextField(blank=True)
    status = models.TextField(blank=True)
    tags = models.TextField(blank=True)  # one a line
    warning = models.TextField(blank=True)
    error = models.TextField(blank=True)  # why it has no class that can be read

    def __str__(self) -> str:
        return self.path


class Words(models.Model):
    """What the text filter searches. In a table of its own, so that listing need not read past it."""

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True, related_name="words")
    text = models.TextField()

    def __str__(self) -> str:
        return str(self.pk)
