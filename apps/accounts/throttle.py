"""Slows password guessing. Attempts are rows, so every web process counts the same ones."""

from datetime import timedelta

from django.utils import timezone

from apps.accounts.models import SignInAttempt
from apps.core.tokens import token_digest

WINDOW = timedelta(minutes=15)
# The tight limit is on the pair, so that a stranger's guesses do not lock the account's owner out.
MOST_PER_PAIR, MOST_PER_ADDRESS, MOST_PER_NAME = 5, 30, 50


def admit(name: str, address: str) -> timedelta | None:
    """Counts an attempt, or says how long to wait. It counts first, so parallel guesses gain nothing."""
    now, digest = timezone.now(), token_digest(name)
    SignInAttempt.objects.filter(at__lte=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(name_digest=digest, address=address, at=now)
    others = SignInAttempt.objects.exclude(pk=attempt.pk).order_by("-at")
    limits = (
        (others.filter(name_digest=digest, address=address), MOST_PER_PAIR),
        (others.filter(address=address), MOST_PER_ADDRESS),
        (others.filter(name_digest=digest), MOST_PER_NAME),
    )
    blocking = [each.at for counted, most in limits for each in counted[most - 1 : most]]
    if not blocking:
        return None
    attempt.delete()
    return max(blocking) + WINDOW - now


def forgive(name: str, address: str | None = None) -> None:
    """After a success from `address`, or from everywhere once an admin has set a new password."""
    attempts = SignInAttempt.objects.filter(name_digest=token_digest(name))
    (attempts if address is None else attempts.filter(address=address)).delete()
