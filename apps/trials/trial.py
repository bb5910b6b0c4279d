"""A trial, from its checkout to its stored record.

`Evaluator.run` makes a batch of trials in whichever slot it is called, and touches no database. `store`
records the result, and only the process that coordinates the run calls it.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial

from apps.cases.case import Case
from apps.cases.grading import Grade, Grader, GradingError, Observation, rubrics_of
from apps.core.errors import InputError, OutageError
from apps.core.numbers import total_cost
from apps.core.text import shorten, storable
from apps.jobs.context import Interruption
from apps.providers.agents.asking import AgentModel
from apps.providers.model import Model, ModelError
from apps.providers.registry import open_model
from apps.trials.check_command import check_mark
from apps.trials.models import Candidate, Trial, TrialRun
from apps.trials.subjects import agent, command
from apps.trials.subjects.model import ModelSubject, Replies
from apps.trials.subjects.staging import Stage, staged
from apps.trials.types import BatchResult, TrialRequest, TrialResult
from apps.trials.workspace import SetupError, Workspace


@dataclass
class BatchProgress:
    """What a batch has paid for so far, in case an outage or a Stop cuts it short."""

    finished: list[TrialResult] = field(default_factory=list)
    ungraded_usd: float | None = 0.0


class Evaluator:
    """Puts a target's subject to work on cases. The subject is a command, an agent or a model."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._config = workspace, workspace.target.evaluator

    def prepare(self, commit: str) -> None:
        """Downloads and set-up, which are not charged to any trial."""
        if self._config.spec:
            self._model.open()
            self._grader  # noqa: B018  # a judge that cannot be opened fails the run before it spends
            return
        with self._workspace.checkout("evaluator" if self._config.command else "subject", commit):
            pass

    def run(self, requests: Sequence[TrialRequest]) -> BatchResult:
        """The requests share a commit, and name no case twice.

        After a Stop it returns the trials that were finished, which are paid for. The caller stores them,
        and then has `job.check()` raise the Stop again.
        """
        started = time.monotonic()
        progress = BatchProgress()
        try:
            if self._config.command:
                batch = self._run_command(requests)
            elif self._config.agent:
                batch = self._run_agent(requests, progress)
            else:
                batch = self._run_model(requests, progress)
        except OutageError as outage:
            batch = BatchResult(progress.finished, outage=str(outage), wasted_usd=progress.ungraded_usd)
        except Interruption:
            batch = BatchResult(progress.finished, interrupted=True, wasted_usd=progress.ungraded_usd)
        return replace(batch, seconds=time.monotonic() - started)

    def _run_command(self, requests: Sequence[TrialRequest]) -> BatchResult:
        """A command takes the whole batch in one checkout, and does its own grading."""
        workspace, commit = self._workspace, requests[0].commit
        stdin = command.stdin_for(requests, workspace.target)
        try:
            with workspace.checkout("evaluator", commit) as checkout:
                outcome = workspace.run(self._config.command, checkout, stdin, self._config.timeout)
        except SetupError as error:
            return BatchResult(crash=str(error))
        batch = command.read_outcome(outcome, requests, workspace.target)
        if batch.crash:
            return replace(batch, crash=batch.crash + workspace.advice("evaluator", commit, batch.log))
        return batch

    def _run_agent(self, requests: Sequence[TrialRequest], progress: BatchProgress) -> BatchResult:
        """An agent works on each case in a checkout of its own, and is graded on what it leaves there."""
        workspace, finished = self._workspace, progress.finished
        for request in requests:
            with ExitStack() as held:

                def check_out(request: TrialRequest = request, held: ExitStack = held) -> Stage:
                    held.close()  # after an outage the agent starts again, and from a clean checkout
                    return held.enter_context(staged(workspace, request.commit, request.case))

                try:
                    grader = self._grader  # first, so that nothing is paid for that cannot be graded
                    work = agent.attempt(workspace, request.case, check_out)
                except (ModelError, InputError, SetupError) as error:
                    return BatchResult(finished, crash=str(error))
                seen = work.observation
                if work.crash:
                    return BatchResult(finished, log=seen.trace, crash=work.crash, wasted_usd=seen.cost_usd)
                progress.ungraded_usd = seen.cost_usd
                check = partial(check_mark, workspace, checkout=work.stage.checkout, secrets=work.secrets)
                try:
                    grade = grader.grade(work.stage.with_graders(request.case), seen, check)
                except (GradingError, ModelError, InputError) as error:
                    wasted = total_cost([seen.cost_usd, _grading_cost(error)])
                    return BatchResult(finished, log=seen.trace, crash=str(error), wasted_usd=wasted)
            finished.append(replace(result_of(request.case, seen, grade), trace=work.trace))
            progress.ungraded_usd = 0.0
        return BatchResult(finished)

    def _run_model(self, requests: Sequence[TrialRequest], progress: BatchProgress) -> BatchResult:
        """A model needs no checkout. It reads the commit's instructions, and answers the batch at once."""
        cases, replies = [request.case for request in requests], Replies()
        check = partial(check_mark, self._workspace)

        def explained(case: Case, grade: Grade) -> TrialResult:
            return self._model.explained(case, result_of(case, replies.observation(case), grade), replies)

        try:
            grader = self._grader  # first, so that nothing is paid for that cannot be graded
            self._model.ask(requests[0].commit, cases, replies)
            grades = grader.grade_all([(case, replies.observation(case)) for case in cases], check)
        except (ModelError, InputError, GradingError) as error:
            wasted = total_cost([replies.cost_usd, _grading_cost(error)])
            return BatchResult(crash=str(error), wasted_usd=wasted)
        except (OutageError, Interruption):
            for case in filter(replies.can_grade_at_once, cases):
                with suppress(GradingError):
                    progress.finished.append(
                        explained(case, self._grader.grade(case, replies.observation(case)))
                    )
            graded = {result.case_id for result in progress.finished}
            progress.ungraded_usd = total_cost(
                replies.observation(case).cost_usd for case in cases if case.id not in graded
            )
            raise
        return BatchResult([explained(case, grade) for case, grade in zip(cases, grades, strict=True)])

    @cached_property
    def _model(self) -> ModelSubject:
        return ModelSubject(self._workspace)

    @cached_property
    def _grader(self) -> Grader:
        """Without a `judge`, the subject's own model or agent grades, in a session of its own."""
        workspace = self._workspace
        config = workspace.target.judge or self._config
        judge: Model | None = None
        if any(map(rubrics_of, workspace.cases)):
            if config.agent_spec:
                judge = AgentModel(config.agent_spec, workspace.sandbox)
            elif config.spec:
                judge = open_model(config.spec, workspace.watcher)
        return Grader(workspace.watcher, judge)


def store(
    run: TrialRun, candidate: Candidate, requests: Sequence[TrialRequest], batch: BatchResult
) -> list[Trial]:
    """Call it inside a job transaction."""
    if requests[0].purpose == "search":
        candidate.add_call(batch.cost_usd, batch.log)
    asked = {request.case.id: request for request in requests}
    trials = []
    for result in batch.scored:
        request = asked[result.case_id]
        # A trial that did not time itself gets an even share of the call.
        timed = replace(result, seconds=result.seconds or batch.seconds / len(batch.scored))
        trials.append(record_of(run, request, timed))
    return Trial.objects.bulk_create(trials)


def record_of(run: TrialRun, request: TrialRequest, result: TrialResult) -> Trial:
    return Trial(
        run_id=run.pk,
        commit=request.commit,
        purpose=request.purpose,
        turn=request.turn,
        seed=request.seed,
        cache_key=request.cache_key,
        **asdict(result),
    )


def result_of(case: Case, seen: Observation, grade: Grade) -> TrialResult:
    return TrialResult(
        case.id,
        grade.score,
        output=storable(shorten(seen.output.strip(), command.TEXT_LIMIT)),
        feedback=storable(shorten(grade.feedback, command.TEXT_LIMIT)),
        failure_class="misunderstanding" if grade.score < 1 and not case.is_task else "",
        cost_usd=total_cost([seen.cost_usd, grade.cost_usd]),
        seconds=seen.seconds,
        tool_calls=max(len(seen.tools), seen.failed_tool_calls),
        failed_tool_calls=seen.failed_tool_calls,
    )


def _grading_cost(error: Exception) -> float | None:
    return error.cost_usd if isinstance(error, GradingError) else 0.0
