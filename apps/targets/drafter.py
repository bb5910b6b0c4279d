"""The model or agent that writes for a target: it drafts cases, and rewrites tasks' statements."""

from apps.providers.agents.asking import AgentModel
from apps.providers.model import Model, Watcher
from apps.providers.registry import open_model
from apps.sandbox import choose_sandbox
from apps.targets.participants import Participant
from apps.targets.schema import Target


def drafter_of(target: Target) -> Participant | None:
    """The embedded model is too weak for this."""
    roles = (target.judge, target.proposer, target.evaluator)
    return next(
        (each for each in roles if each and (each.agent or each.model) and not each.is_embedded), None
    )


def name_of(drafter: Participant) -> str:
    return " ".join(filter(None, [str(drafter.agent or ""), drafter.model]))


def open_drafter(drafter: Participant, target: Target, watcher: Watcher) -> Model:
    if drafter.agent_spec:
        return AgentModel(drafter.agent_spec, choose_sandbox(target.sandbox, target.image))
    assert drafter.spec is not None
    return open_model(drafter.spec, watcher)
