from typing import Any

from django.http import HttpRequest

from apps.accounts import visitors
from apps.accounts.roles import Role


def permissions(request: HttpRequest) -> dict[str, Any]:
    """Templates show a control only to a role that may use it. The middleware refuses the rest anyway."""
    visitor = visitors.current.get()
    if visitor is None and hasattr(request, "user"):  # an address with no view never reaches the gate
        visitor = visitors.signed_in(request)
    role = visitor.role if visitor else Role.VIEWER
    return {
        "own_role": str(role),
        "may": {"operate": role >= Role.OPERATOR, "administer": role >= Role.ADMIN},
    }
