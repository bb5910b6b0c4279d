"""Whose request this thread is answering. Commands and workers have no visitor.

Commands that never start Django ask too, so this module imports it only where there is a request.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from apps.accounts.proxy import client_address
from apps.accounts.roles import Role, role_of

if TYPE_CHECKING:
    from django.http import HttpRequest


@dataclass(frozen=True)
class Visitor:
    name: str
    role: Role
    via: str  # "page", or the API token's name
    address: str

    def require(self, role: Role, action: str = "That") -> None:
        from django.core.exceptions import PermissionDenied

        if self.role < role:
            raise PermissionDenied(f"{action} needs the {role} role, and yours is {self.role}.")


current: ContextVar[Visitor | None] = ContextVar("visitor", default=None)


def address_of(request: "HttpRequest") -> str:
    from django.conf import settings

    return client_address(request, proxied=bool(settings.PUBLIC_URL))


def signed_in(request: "HttpRequest") -> Visitor | None:
    from django.contrib.auth.models import User

    if not isinstance(request.user, User):
        return None
    return Visitor(request.user.username, role_of(request.user), "page", address_of(request))


def require(role: Role, action: str) -> None:
    """For a service that needs more than the pages which call it. The command line may do anything."""
    if visitor := current.get():
        visitor.require(role, action)
