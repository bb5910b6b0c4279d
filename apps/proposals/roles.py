"""A proposal needs the role that its action needs. Features register theirs from their AppConfig.ready."""

from collections.abc import Callable

from apps.accounts import visitors
from apps.accounts.roles import Role
from apps.proposals.models import Proposal

# From a name for the action, such as "Changing the hooks", to whether a proposal takes it. A test looks at
# what the proposal changes and not at who made it, because a run can edit any file.
admin_actions: dict[str, Callable[[Proposal], bool]] = {}


def admin_action_of(proposal: Proposal) -> str | None:
    return next((action for action, is_taken in admin_actions.items() if is_taken(proposal)), None)


def require_role(proposal: Proposal) -> None:
    """For approving and for undoing. To reject changes no file, so any operator may."""
    if action := admin_action_of(proposal):
        visitors.require(Role.ADMIN, action)
