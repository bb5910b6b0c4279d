from collections.abc import Sequence

from apps.cases.case import Case
from apps.trials.old_base import Evaluator
from apps.trials.old_command import CommandEvaluator
from apps.trials.subjects.agent import AgentEvaluator
from apps.trials.subjects.model import ModelSubject
from apps.trials.workspace import Commands


def choose_evaluator(commands: Commands, cases: Sequence[Case]) -> Evaluator:
    target = commands.target
    if agent := target.evaluator.agent_spec:
        return AgentEvaluator(agent, commands, cases)
    if spec := target.evaluator.spec:
        return ModelSubject(spec, commands, cases)
    return CommandEvaluator(target.evaluator, commands, whole_suite=target.cases is None)
