from apps.cases.template import DEFAULT_TEMPLATE
from apps.experiments.proposers.agent import AgentProposer
from apps.experiments.proposers.base import Proposer
from apps.experiments.proposers.command import CommandProposer
from apps.experiments.proposers.examples import Examples
from apps.experiments.proposers.model import ModelProposer
from apps.experiments.proposers.prune import Prune
from apps.experiments.proposers.rotation import Rotation
from apps.trials.workspace import Workspace


def choose_proposer(workspace: Workspace) -> Proposer:
    target = workspace.target
    config, subject = target.proposer, target.evaluator
    if config is None:
        return Rotation({})
    if config.command:
        return CommandProposer(config, workspace)
    if agent := config.agent_spec:
        return AgentProposer(agent, workspace)
    if spec := config.spec:
        return ModelProposer(spec, target, workspace.watcher)
    template = DEFAULT_TEMPLATE if subject.template == "{input}" else subject.template
    available: dict[str, Proposer] = {
        "examples": Examples(template, subject.instructions),
        "prune": Prune(*workspace.editable),
    }
    return Rotation({name: available[name] for name in config.builtin})
