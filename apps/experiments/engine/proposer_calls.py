"""Asks the proposer for ideas: here, or for several drafts at once in other slots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from apps.core.errors import OutageError
from apps.experiments.engine.context import RunContext
from apps.experiments.kinds import PROPOSE
from apps.experiments.proposers.base import Brief, Idea
from apps.experiments.proposers.choice import choose_proposer
from apps.jobs.context import JobContext, Stopped
from apps.providers.model import DEFAULT_CONCURRENCY
from apps.targets.participants import ProposerConfig
from apps.trials.budget import BudgetTracker
from apps.trials.models import RemoteCall
from apps.trials.remote import Dispatcher, decode, encode, forget, worker


@dataclass(frozen=True)
class ProposerAnswer:
    idea: Idea | None = None
    outage: str = ""
    charged: bool = False  # True while the run's total holds its cost, though no experiment does yet


def propose_in_slot(job: JobContext) -> None:
    brief = decode(Brief, worker.request_of(job))
    try:
        answer = ProposerAnswer(choose_proposer(worker.workspace_for(job, brief.parent)).propose(brief))
    except OutageError as error:
        answer = ProposerAnswer(outage=str(error))
    worker.answer(job, encode(ProposerAnswer, answer))


class ProposerCalls:
    """An answer's row stays until its experiment is stored, so a resumed run does not pay for it again."""

    def __init__(self, context: RunContext, budget: BudgetTracker) -> None:
        self._run, self._job, self._budget = context.run, context.job, budget
        self._proposer = choose_proposer(context.workspace)
        self._remote = Dispatcher(context.run, context.job, context.store, PROPOSE)
        self._delivered: list[RemoteCall] = []

    def ideas(self, briefs: Sequence[Brief]) -> list[Idea]:
        """The caller charges each idea's cost as it stores the experiment."""
        config = self._run.settings.proposer
        if config is None or config.builtin:
            return [self._proposer.propose(brief) for brief in briefs]
        if self._budget.missing_price:
            raise OutageError(self._budget.missing_price)
        ended: list[RemoteCall] = []
        try:
            self._send_for(self._adopt(briefs), config, ended)
            made = {_key(decode(Brief, call.request)): _answer(call).idea for call in ended}
            # What was lost is asked for here, where a fault that comes back ends the run with its cause.
            ideas = [made.get(_key(brief)) or self._ask_here(brief, ended) for brief in briefs]
        except (Stopped, OutageError):
            self._set_charged(ended + self._remote.recall(), charged=True)
            raise
        self._set_charged(ended, charged=False)  # the caller charges them now
        self._delivered = ended
        return ideas

    def forget_delivered(self) -> None:
        """Call inside the job transaction that stores their experiments."""
        if self._delivered:
            forget(self._delivered)
            self._delivered = []

    def _ask_here(self, brief: Brief, ended: list[RemoteCall]) -> Idea:
        idea = self._proposer.propose(brief)
        request, answer = encode(Brief, brief), encode(ProposerAnswer, ProposerAnswer(idea))
        with self._job.transaction():
            ended.append(self._remote.record(request, answer))
        return idea

    def _send_for(self, unsent: list[Brief], config: ProposerConfig, ended: list[RemoteCall]) -> None:
        if len(unsent) == 1 and not self._remote:
            return  # quicker to ask for here
        while self._remote or unsent:
            room = max(0, self._remote.slots(self._limit(config)) - len(self._remote))
            if sent := unsent[:room]:
                self._remote.ship(brief.parent for brief in sent)
                with self._job.transaction():
                    self._remote.send([encode(Brief, brief) for brief in sent], config)
            ended += self._remote.wait()
            unsent = [] if _outage(ended) else unsent[room:]
        if outage := _outage(ended):
            raise OutageError(outage)

    def _limit(self, config: ProposerConfig) -> int | None:
        """How many calls may be in flight. None leaves it to the workers' slots."""
        if config.concurrency:
            return config.concurrency
        if not config.spec and self._run.sandbox == "worktree":
            return 1  # unisolated commands may share ports and files
        return DEFAULT_CONCURRENCY if self._job.job.inline else None

    def _set_charged(self, calls: Sequence[RemoteCall], *, charged: bool) -> None:
        for call in calls:
            answer = _answer(call)
            if answer.idea and answer.charged != charged:
                cost = answer.idea.cost_usd
                call.answer = encode(ProposerAnswer, replace(answer, charged=charged))
                with self._job.transaction():
                    call.save(update_fields=["answer"])
                    self._budget.charge(cost if charged else -(cost or 0))

    def _adopt(self, briefs: Sequence[Brief]) -> list[Brief]:
        """Follows the earlier calls that may still bring an idea, and returns the briefs that have none."""
        unsent = {_key(brief): brief for brief in briefs}
        for call in self._remote.left_behind():
            key = _key(decode(Brief, call.request))
            if key in unsent and (_answer(call).idea or call.part.state == call.part.State.RUNNING):
                del unsent[key]
                self._remote.follow([call])
            else:
                with self._job.transaction():
                    forget([call])
        return list(unsent.values())


def _key(brief: Brief) -> tuple[int, str, str]:
    return brief.number, brief.parent, brief.mode


def _answer(call: RemoteCall) -> ProposerAnswer:
    return decode(ProposerAnswer, call.answer) if call.answer else ProposerAnswer()


def _outage(calls: Sequence[RemoteCall]) -> str:
    return next(filter(None, (_answer(call).outage for call in calls)), "")
