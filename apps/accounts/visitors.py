"""Whose request this thread is answering. Commands and workers have no visitor."""

from contextvars import ContextVar
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied

from apps.accounts.roles import Role


@dataclass(frozen=True)
class Visitor:
    name: str
    role: Role
    via: str  # "page", or the API token's name
    address: str

    def require(self, role: Role, action: str = "That") -> None:
        if self.role < role:
            raise PermissionDenied(f"{action} needs the {role} role, and yours is {self.role}.")


current: ContextVar[Visitor | None] = ContextVar("visitor", default=None)


def require(role: Role, action: str) -> None:
    """For a service that needs more than the pages which call it. The command line may do anything."""
    if visitor := current.get():
        visitor.require(role, action)
