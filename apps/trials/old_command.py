import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from apps.targets.schema import EvaluatorConfig
from apps.trials.old_base import Batch, Request
from apps.trials.subjects.command import read_metrics, read_trials
from apps.trials.workspace import Commands, SetupError


@dataclass(frozen=True)
class CommandEvaluator:
    config: EvaluatorConfig
    commands: Commands
    whole_suite: bool

    def prepare(self, commit: str) -> None:
        with self.commands.checkout("evaluator", commit):
            pass

    def evaluate(self, commit: str, requests: Sequence[Request]) -> Batch:
        lines = [json.dumps({**request.case.fields, "seed": request.seed}) + "\n" for request in requests]
        stdin = "" if self.whole_suite else "".join(lines)
        try:
            with self.commands.checkout("evaluator", commit) as checkout:
                outcome = self.commands.run(self.config.command, checkout, stdin, self.config.timeout)
        except SetupError as error:
            return Batch(crash=str(error))
        if self.whole_suite:
            batch = read_metrics(outcome.masked(outcome.stdout), self.config.metric, requests[0].case.id)
        else:
            batch = read_trials(outcome.stdout, [request.case.id for request in requests], outcome.masked)
        crash = outcome.failure(self.config.timeout) or batch.crash
        if batch.crash and outcome.overflowed:
            crash += ", and printed so much that part of its output was dropped"
        log = "\n".join(filter(None, (batch.log, outcome.masked(outcome.stderr.strip()))))
        if crash:
            crash = f"The evaluator {crash}.{self.commands.advice('evaluator', commit, log)}"
        return replace(batch, log=log, crash=crash)
