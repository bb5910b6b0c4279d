"""The record of who did what. Services write it, so pages, the API and commands are all covered."""

from django.db.models import Q, QuerySet

from apps.accounts import visitors
from apps.accounts.models import AuditEntry
from apps.core.text import storable

COMMAND_LINE = "command line"  # part of the name under which a command acts; no account's name has a space


def record(action: str, by: str, detail: str = "", *, repository: str = "", link: str = "") -> None:
    """Call in the transaction of the deed. `action` is a few fixed words, such as "run started"."""
    visitor = visitors.current.get()
    AuditEntry.objects.create(
        action=action,
        by=storable(by)[:150],
        via=visitor.via if visitor else COMMAND_LINE if COMMAND_LINE in by else "worker",
        address=visitor.address if visitor else "",
        repository=repository,
        detail=storable(detail),
        link=link,
    )


def entries(action: str = "", words: str = "") -> QuerySet[AuditEntry]:
    """Newest first."""
    found = AuditEntry.objects.filter(action=storable(action)) if action else AuditEntry.objects.all()
    for word in storable(words).split()[:10]:
        places = ("by", "via", "action", "repository", "detail")
        found = found.filter(Q(*((f"{place}__icontains", word) for place in places), _connector=Q.OR))
    return found
