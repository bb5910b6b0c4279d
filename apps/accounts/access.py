"""Who may call a view. Unmarked, reading needs a viewer and anything else an operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from apps.accounts.roles import Role

View = TypeVar("View", bound=Callable[..., object])
READING_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class Access:
    """A mark for a view: use one of those below as a decorator."""

    read: Role = Role.VIEWER
    change: Role = Role.OPERATOR
    takes_tokens: bool = False

    def __call__(self, view: View) -> View:
        vars(view)["access"] = self
        return view

    def needed(self, method: str) -> Role:
        return self.read if method in READING_METHODS else self.change


admin_only = Access(Role.ADMIN, Role.ADMIN)
admin_to_change = Access(change=Role.ADMIN)  # settings that everyone may see
operator_only = Access(read=Role.OPERATOR)  # a page that is nothing but a form
self_service = Access(change=Role.VIEWER)  # it touches only the visitor's own account
by_token = Access(takes_tokens=True)
UNMARKED = Access()


def access_to(view: Callable[..., object]) -> Access | None:
    """None for a view that Django's `login_not_required` opens to all."""
    return getattr(view, "access", UNMARKED) if getattr(view, "login_required", True) else None
