from collections.abc import Sequence

from apps.experiments.cases.case import Case
from apps.experiments.evaluators.agent import AgentEvaluator
from apps.experiments.evaluators.base import Evaluator
from apps.experiments.evaluators.command import CommandEvaluator
from apps.experiments.evaluators.model import ModelSubject
from apps.experiments.workspace.commands import Commands


def choose_evaluator(commands: Commands, cases: Sequence[Case]) -> Evaluator:
    target = commands.target
    if agent := target.evaluator.agent_spec:
        return AgentEvaluator(agent, commands, cases)
    if spec := target.evaluator.spec:
        return ModelSubject(spec, commands, cases)
    return CommandEvaluator(target.evaluator, commands, whole_suite=target.cases is None)
