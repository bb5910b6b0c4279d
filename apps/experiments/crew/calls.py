"""One call of the evaluator or proposer: what is asked, and what comes back."""

import time
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace

from apps.cases.case import Case
from apps.core.errors import OutageError
from apps.experiments.proposers.base import Idea
from apps.jobs.context import Interruption
from apps.trials.old_base import Batch, CutShortError, Evaluator, Request
from apps.trials.results import Result, total_cost

TrialKey = tuple[str, str, int]  # commit, case id, turn


@dataclass(frozen=True)
class Ticket:
    """A trial that is still to be made."""

    case: Case
    turn: int
    seed: int
    cache_key: str = ""


@dataclass(frozen=True)
class Call:
    subject: int  # the experiment's row
    commit: str
    purpose: str
    tickets: Sequence[Ticket]  # no case twice

    def without(self, made: Container[TrialKey]) -> "Call":
        left = [each for each in self.tickets if (self.commit, each.case.id, each.turn) not in made]
        return replace(self, tickets=left)


@dataclass(frozen=True)
class Answer:
    """Without a `crash`, results that are missing were cut short, and may be asked for again."""

    batch: Batch = Batch()  # noqa: RUF009  # frozen
    seconds: float = 0
    outage: str = ""
    began: bool = True

    @property
    def cost(self) -> float | None:
        return total_cost(result.cost_usd for result in self.batch.results)

    @property
    def results(self) -> list[Result]:
        """A trial that did not time itself gets an even share of the call."""
        finished = () if self.batch.crash else self.batch.results
        return [replace(each, seconds=each.seconds or self.seconds / len(finished)) for each in finished]

    def unmade(self, call: Call) -> int:
        """Trials that the budget gets back. One that was begun stays counted, whatever became of it."""
        return len(call.tickets) - len(self.batch.results) if self.outage or not self.began else 0


@dataclass(frozen=True)
class Draft:
    """What a call of the proposer brings back."""

    idea: Idea | None = None
    outage: str = ""
    charged: bool = False  # by a run that ended before it could use the idea


def perform(evaluator: Evaluator, call: Call, keep: Callable[[Answer], None]) -> None:
    """`keep` also gets the answer of a call that is interrupted, before the interruption goes on."""
    started, cause = time.monotonic(), None
    try:
        batch = evaluator.evaluate(call.commit, [Request(each.case, each.seed) for each in call.tickets])
    except CutShortError as cut:
        batch, cause = Batch(cut.finished), cut.__cause__ or cut
    except (OutageError, Interruption) as error:
        batch, cause = Batch(), error
    is_outage = isinstance(cause, OutageError)
    keep(Answer(batch, time.monotonic() - started, outage=str(cause) if is_outage else ""))
    if cause and not is_outage:
        raise cause
