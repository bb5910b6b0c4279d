from django.db import models


class SignInLink(models.Model):
    """A one-time token that signs in the first admin. Only its hash is stored."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link until {self.expires_at:%Y-%m-%d %H:%M}"
