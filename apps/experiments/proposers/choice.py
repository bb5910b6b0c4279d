from collections.abc import Mapping
from dataclasses import dataclass

from apps.cases.template import DEFAULT_TEMPLATE
from apps.experiments.proposers.agent import AgentProposer
from apps.experiments.proposers.base import Brief, Idea, Proposer
from apps.experiments.proposers.command import CommandProposer
from apps.experiments.proposers.examples import Examples
from apps.experiments.proposers.model import ModelProposer
from apps.experiments.proposers.prune import Prune
from apps.trials.workspace import Workspace

PATIENCE = 3


@dataclass(frozen=True)
class Rotation:
    """Stays with one built-in proposer until it has no idea, or a few of its ideas in a row are discarded."""

    proposers: Mapping[str, Proposer]

    def propose(self, brief: Brief) -> Idea:
        names = list(self.proposers)
        recent = brief.history[-PATIENCE:]
        last = recent[-1].proposer if recent else ""
        first = names.index(last) if last in names else 0
        if sum(attempt.proposer == last and attempt.status != "keep" for attempt in recent) == PATIENCE:
            first += 1
        for name in names[first:] + names[:first]:
            idea = self.proposers[name].propose(brief)
            if idea.changes:
                return idea
        return Idea("builtin")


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
