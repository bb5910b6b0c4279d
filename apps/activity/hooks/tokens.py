"""Hook tokens. The database has their hashes, the data folder this machine's, and the repository none."""

import secrets

from django.db import transaction

from apps.accounts import audit
from apps.activity.hooks.spool import Connection, Spool
from apps.activity.models import HookToken
from apps.core.tokens import token_digest
from apps.repos.models import Repository


@transaction.atomic
def issue(repository: Repository, by: str, *, local: bool = False) -> str:
    token = f"ogh_{secrets.token_urlsafe(32)}"
    stored = HookToken.objects.create(repository=repository, digest=token_digest(token), local=local, by=by)
    _record("hook token issued", stored, by)
    return token


def find(token: str) -> HookToken | None:
    valid = HookToken.objects.filter(digest=token_digest(token), repository__removed_at=None)
    return valid.select_related("repository").first()


def connect_here(repository: Repository, by: str) -> None:
    """A connection that works, or that leads to another server, is kept."""
    spool = Spool.of(repository.root)
    connection = spool.connection()
    if not connection or not (connection.server or find(connection.token)):
        for stale in repository.hook_tokens.filter(local=True):
            revoke(stale, by)
        spool.connect(Connection(issue(repository, by, local=True)))


@transaction.atomic
def revoke(token: HookToken, by: str) -> None:
    spool = Spool.of(token.repository.path)
    if (connection := spool.connection()) and token_digest(connection.token) == token.digest:
        spool.disconnect()
    _record("hook token revoked", token, by)
    token.delete()


def _record(action: str, token: HookToken, by: str) -> None:
    # The Sources page tells tokens apart by the same six characters of the hash.
    audit.record(action, by, f"{token} {token.digest[:6]}", repository=token.repository.slug)
