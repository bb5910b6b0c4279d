"""Nothing that a repository asks for runs until a person has read it and agreed."""

from collections.abc import Sequence

from django.db import transaction

from apps.core.errors import InputError
from apps.repos.models import Grant, Repository


class UntrustedError(InputError):
    def __init__(self, repository: Repository, requests: Sequence[str]) -> None:
        listed = "".join(f"\n  - {request}" for request in requests)
        super().__init__(
            f"{repository.name} asks for things that nobody has trusted yet:{listed}\n"
            "Read them, then pass --trust or trust them on the page that starts a run."
        )


def missing(repository: Repository, requests: Sequence[str]) -> list[str]:
    granted = set(repository.grants.values_list("text", flat=True))
    return [request for request in requests if request not in granted]


def require(repository: Repository, requests: Sequence[str]) -> None:
    if untrusted := missing(repository, requests):
        raise UntrustedError(repository, untrusted)


@transaction.atomic
def grant(repository: Repository, requests: Sequence[str], by: str) -> None:
    """`requests` is everything that the repository asks for now; trust in anything else lapses."""
    repository.grants.exclude(text__in=requests).delete()
    Grant.objects.bulk_create(
        Grant(repository=repository, text=text, granted_by=by) for text in missing(repository, requests)
    )


def revoke(repository: Repository) -> None:
    repository.grants.all().delete()
