"""Which keys a target needs that are neither in the environment nor stored."""

from apps.providers.keys import key_named
from apps.providers.registry import key_variable
from apps.targets.schema import Target


def missing_keys(target: Target) -> list[str]:
    """By the names of their variables."""
    names = []
    for each in (target.evaluator, target.other_evaluator, target.proposer, target.judge):
        # A server of the user's own may ask for no key.
        if each is None or (each.base_url and not each.api_key_env):
            continue
        if each.agent_spec:
            names.append(each.agent_spec.key_variable)
        elif each.spec:
            names.append(key_variable(each.spec))
    return [name for name in dict.fromkeys(names) if name and not key_named(name)]
