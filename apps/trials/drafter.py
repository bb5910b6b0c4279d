"""The model or agent that writes for a target: it drafts cases, and rewrites tasks' statements."""

from pathlib import Path

from apps.providers.agents.asking import AgentModel
from apps.providers.model import Model, Watcher
from apps.providers.registry import open_model
from apps.sandbox import choose_sandbox
from apps.targets.participants import Participant
from apps.targets.schema import Target
from apps.trials.workspace import mount_path, passed_variables


def drafter_of(target: Target) -> Participant | None:
    """The embedded model is too weak for this."""
    roles = (target.judge, target.proposer, target.evaluator)
    return next(
        (each for each in roles if each and (each.agent or each.model) and not each.is_embedded), None
    )


def name_of(drafter: Participant) -> str:
    return " ".join(filter(None, [str(drafter.agent or ""), drafter.model]))


def open_drafter(drafter: Participant, target: Target, root: Path, watcher: Watcher) -> Model:
    """`root` is the repository's."""
    if drafter.agent_spec:
        return AgentModel(
            drafter.agent_spec,
            choose_sandbox(target.sandbox, target.image),
            mounts=[mount_path(root, mount) for mount in target.mounts],
            variables=passed_variables(target),
            network=target.has_whole_network,
            hosts=target.hosts,
        )
    assert drafter.spec is not None
    return open_model(drafter.spec, watcher)
