from collections.abc import Sequence
from dataclasses import replace

from apps.experiments.cases.case import Case
from apps.experiments.config.schema import Target
from apps.experiments.evaluators.agent import AgentEvaluator
from apps.experiments.evaluators.base import Evaluator
from apps.experiments.evaluators.command import CommandEvaluator
from apps.experiments.evaluators.model import ModelSubject
from apps.experiments.workspace.commands import Commands
from apps.experiments.workspace.store import Store
from apps.providers.model import Watcher


def choose_evaluator(
    target: Target,
    cases: Sequence[Case],
    cases_files: Sequence[str],
    store: Store,
    commands: Commands,
    watcher: Watcher,
) -> Evaluator:
    commands = replace(commands, store=store, watcher=watcher)
    if agent := target.evaluator.agent_spec:
        return AgentEvaluator(agent, commands, cases, cases_files)
    if spec := target.evaluator.spec:
        return ModelSubject(spec, commands, cases)
    return CommandEvaluator(target.evaluator, commands, whole_suite=target.cases is None)
