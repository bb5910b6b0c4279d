"""An agent as the subject: it works on each case in a checkout of its own, and is then graded."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from apps.cases.case import Case
from apps.cases.grading.grader import grader_for
from apps.cases.grading.matchers import plain_name
from apps.cases.grading.observation import GradingError, Observation
from apps.cases.template import fill
from apps.core.errors import InputError, OutageError
from apps.jobs.context import Interruption
from apps.providers.agents.records import Record
from apps.providers.agents.running import Session, Task, run_agent
from apps.providers.agents.spec import AgentSpec
from apps.providers.model import ModelError
from apps.sandbox.call import Call, mask
from apps.trials.old_base import Batch, CutShortError, Request
from apps.trials.results import Result, total_cost
from apps.trials.subjects.staging import Stage, staged
from apps.trials.traces import as_story, trace_of
from apps.trials.workspace import Commands, SetupError

STORY_LIMIT = 30_000


class AgentEvaluator:
    def __init__(self, spec: AgentSpec, commands: Commands, cases: Sequence[Case]) -> None:
        self._spec, self._commands = spec, commands
        self._asked = {name for case in cases for name in case.skills}

    def prepare(self, commit: str) -> None:
        with self._commands.checkout("subject", commit):
            pass

    def evaluate(self, commit: str, requests: Sequence[Request]) -> Batch:
        results: list[Result] = []
        for request in requests:
            try:
                trial = self._trial(commit, request.case)
            except (OutageError, Interruption) as cause:
                raise CutShortError(results) from cause
            except (ModelError, InputError, SetupError) as error:
                return Batch(results, crash=str(error))
            results += trial.results
            if trial.crash:
                return replace(trial, results=results)
        return Batch(results)

    def _trial(self, commit: str, case: Case) -> Batch:
        commands, target = self._commands, self._commands.target
        grader = grader_for(commands, [case])  # first, so that nothing is paid for that cannot be graded
        stages: list[Stage] = []

        def is_answered(record: Record) -> bool:
            invoked = {*map(plain_name, stages[-1].skills_in(record))}
            return bool(invoked & {*map(plain_name, case.skills)} if case.skills else invoked)

        with ExitStack() as held:

            def arrange() -> Call:
                held.close()  # what an outage cut short is not built on
                stage = staged(commands, commit, self._spec.product, case, self._asked)
                stages.append(held.enter_context(stage))
                return commands.call([], stages[-1].checkout, self._spec.timeout)

            prompt = fill(target.evaluator.template, case)
            task = Task(
                prompt, writes=True, web=target.network, is_answered=None if case.is_task else is_answered
            )
            session = run_agent(self._spec, task, commands.sandbox, arrange, commands.watcher)
            seen, trace = _observe(session, stages[-1])
            if session.crash:
                return _crash(case, session.crash, session.cost_usd, seen.trace)
            try:
                result = grader.grade(stages[-1].with_graders(case), seen)
            except GradingError as error:
                return _crash(case, str(error), total_cost([session.cost_usd, error.cost_usd]), seen.trace)
        return Batch([replace(result, trace=trace)])


def _observe(session: Session, stage: Stage) -> tuple[Observation, dict[str, object]]:
    record, skills = session.record, stage.skills_in(session.record)
    found, note = stage.changes(), "It was stopped once it had invoked the skill." * session.ended_early
    if found is None:
        note = "Its changed files were too many to list, or could not be read."
    changes = {
        mask(path, session.secrets): blob
        and replace(blob, content=os.fsencode(mask(os.fsdecode(blob.content), session.secrets)))
        for path, blob in (found or {}).items()
    }
    trace = trace_of(record, skills, changes, note)
    seen = Observation(
        record.output,
        changes,
        tools=[step.tool for step in record.tool_calls],
        failed_tool_calls=sum(step.failed for step in record.tool_calls),
        skills=skills,
        cost_usd=session.cost_usd,
        seconds=session.seconds,
        trace=as_story(trace, STORY_LIMIT),
        checkout=stage.checkout,
        secrets=session.secrets,
    )
    return seen, trace


def _crash(case: Case, cause: str, cost_usd: float | None, story: str) -> Batch:
    return Batch([Result(case.id, 0.0, cost_usd=cost_usd)], log=story, crash=cause)
