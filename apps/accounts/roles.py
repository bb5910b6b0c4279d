"""The three roles. Each may do all that the one before it may."""

from enum import IntEnum
from typing import TYPE_CHECKING

from apps.core.errors import InputError

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class Role(IntEnum):
    VIEWER = 1
    OPERATOR = 2
    ADMIN = 3

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def named(cls, word: str) -> "Role":
        try:
            return cls[word.strip().upper()]
        except KeyError:
            raise InputError(f"{word!r} is not a role. Choose viewer, operator or admin.") from None


# A role is kept in Django's own two flags, so that knowing it costs no query.
def role_of(user: "User") -> Role:
    return Role.ADMIN if user.is_superuser else Role.OPERATOR if user.is_staff else Role.VIEWER


def assign(user: "User", role: Role) -> None:
    user.is_superuser, user.is_staff = role >= Role.ADMIN, role >= Role.OPERATOR
