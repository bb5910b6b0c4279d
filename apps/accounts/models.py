from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from apps.accounts.roles import Role, role_of


class SignInLink(models.Model):
    """A one-time token that signs in the first admin. Only its hash is stored."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link until {self.expires_at:%Y-%m-%d %H:%M}"


class ApiToken(models.Model):
    """Only its hash is stored. Revoking deletes the row."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=16)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return self.name

    @property
    def power(self) -> Role:
        """Its role, or its owner's present one if that is lower."""
        return min(Role.named(self.role), role_of(self.owner))

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class SignInAttempt(models.Model):
    """A recent attempt that has not succeeded. The name is hashed: people type passwords there."""

    name_digest = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Attempt from {self.address}"


class FormReceipt(models.Model):
    """Says that a form was sent, and where that led. It holds hashes, and none of the form's values."""

    class Outcome(models.TextChoices):
        UNKNOWN = "unknown"
        DONE = "done"
        SECRET_SHOWN = "secret shown"

    drawing = models.CharField(max_length=64, db_index=True)  # of the page that held the form
    content = models.CharField(max_length=64)
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.UNKNOWN)
    location = models.TextField()
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"Form that led to {self.location}"


class AuditEntry(models.Model):
    """Plain text throughout, so that it outlives the accounts and repositories that it names."""

    at = models.DateTimeField(auto_now_add=True)
    by = models.CharField(max_length=150, db_index=True)
    via = models.CharField(max_length=100)
    address = models.CharField(max_length=64, blank=True)
    action = models.CharField(max_length=40, db_index=True)
    repository = models.CharField(max_length=80, blank=True)  # its slug
    detail = models.TextField(blank=True)
    link = models.TextField(blank=True)

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return f"{self.action} by {self.by}"


class AllowedFolder(models.Model):
    """A real path under which repositories may be registered. With none, any path will do."""

    path = models.TextField(unique=True)

    class Meta:
        ordering = ("path",)

    def __str__(self) -> str:
        return self.path
