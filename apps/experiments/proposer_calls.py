"""Asks the proposer for several ideas at once."""

from collections.abc import Sequence
from dataclasses import replace

from apps.core.errors import OutageError
from apps.experiments.crew.calls import Draft
from apps.experiments.crew.limits import proposer_limit
from apps.experiments.crew.wire import decode, encode
from apps.experiments.models import Errand, Run
from apps.experiments.proposers.base import Brief, Idea, Proposer
from apps.jobs.context import JobContext, Stopped
from apps.targets.schema import ProposerConfig
from apps.trials.budget import Purse
from apps.trials.remote.dispatch import PROPOSER, Errands, forget
from apps.trials.store import Store

Key = tuple[int, str, str]


class Drafts:
    """An answer's row stays until its experiment is stored, so a resumed run does not pay for it again."""

    def __init__(self, run: Run, job: JobContext, store: Store, proposer: Proposer, purse: Purse) -> None:
        self._run, self._job, self._proposer, self._purse = run, job, proposer, purse
        self._errands = Errands(run, job, store, PROPOSER)
        self._delivered: list[Errand] = []

    def ideas(self, briefs: Sequence[Brief]) -> list[Idea]:
        """The caller charges each idea's cost as it stores the experiment."""
        config = self._run.settings.proposer
        if config is None or config.builtin:
            return [self._proposer.propose(brief) for brief in briefs]
        ended: list[Errand] = []
        try:
            self._send_for(self._adopt(briefs), config, ended)
            made = {_key(decode(Brief, errand.request)): _draft(errand).idea for errand in ended}
            # What was lost is asked for here, where a fault that comes back ends the run with its cause.
            ideas = [made.get(_key(brief)) or self._ask_here(brief, ended) for brief in briefs]
        except (Stopped, OutageError):
            self._set_charged(ended + self._errands.recall(), charged=True)
            raise
        self._set_charged(ended, charged=False)  # the caller charges them now
        self._delivered = ended
        return ideas

    def forget_delivered(self) -> None:
        """Call inside the job transaction that stores their experiments."""
        if self._delivered:
            forget(self._delivered)
            self._delivered = []

    def _ask_here(self, brief: Brief, ended: list[Errand]) -> Idea:
        idea = self._proposer.propose(brief)
        with self._job.transaction():
            ended.append(self._errands.record(brief, Draft(idea)))
        return idea

    def _send_for(self, unsent: list[Brief], config: ProposerConfig, ended: list[Errand]) -> None:
        if len(unsent) == 1 and not self._errands:
            return  # quicker to ask for here
        limit = proposer_limit(self._run.settings, self._run.sandbox, inline=self._job.job.inline)
        while self._errands or unsent:
            room = max(0, self._errands.slots(limit) - len(self._errands))
            if sent := unsent[:room]:
                self._errands.ship(brief.parent for brief in sent)
                with self._job.transaction():
                    self._errands.send(sent, config)
            ended += self._errands.wait()
            unsent = [] if _outage(ended) else unsent[room:]
        if outage := _outage(ended):
            raise OutageError(outage)

    def _set_charged(self, errands: Sequence[Errand], *, charged: bool) -> None:
        for errand in errands:
            draft = _draft(errand)
            if draft.idea and draft.charged != charged:
                cost, errand.answer = draft.idea.cost_usd, encode(replace(draft, charged=charged))
                with self._job.transaction():
                    errand.save(update_fields=["answer"])
                    self._purse.charge(cost if charged else -(cost or 0))

    def _adopt(self, briefs: Sequence[Brief]) -> list[Brief]:
        """Follows the earlier calls that may still bring an idea, and gives the briefs that have none."""
        unsent = {_key(brief): brief for brief in briefs}
        for errand in self._errands.left_behind():
            is_hopeful = _draft(errand).idea or errand.part.state == errand.part.State.RUNNING
            if is_hopeful and (key := _key(decode(Brief, errand.request))) in unsent:
                del unsent[key]
                self._errands.follow([errand])
            else:
                with self._job.transaction():
                    forget([errand])
        return list(unsent.values())


def _key(brief: Brief) -> Key:
    return brief.number, brief.parent, brief.mode


def _draft(errand: Errand) -> Draft:
    return decode(Draft, errand.answer) if errand.answer else Draft()


def _outage(errands: Sequence[Errand]) -> str:
    return next(filter(None, (_draft(errand).outage for errand in errands)), "")
