"""Groups a round's trials into evaluator calls."""

import math
from dataclasses import replace

from apps.experiments.crew.calls import Call, Ticket

WORTH_A_CALL = 0.25  # seconds of trials. Handing less to another slot costs about what it saves


def call_size(trials: int, most: int, slots: int, seconds_per_trial: float | None) -> int:
    """Even shares, so that the slots finish together. Trials that were never timed are taken to be slow."""
    if slots == 1:
        return most
    waves = math.ceil(trials / (slots * most))
    share = math.ceil(trials / (slots * waves))
    fewest = 1 if seconds_per_trial is None else math.ceil(WORTH_A_CALL / max(seconds_per_trial, 1e-9))
    return min(most, max(share, fewest))


def is_worth_sharing(trials: int, seconds_per_trial: float | None) -> bool:
    return trials > 1 and (seconds_per_trial is None or trials * seconds_per_trial >= 2 * WORTH_A_CALL)


class Backlog:
    """The trials that no call has taken, as one oversized call for each commit."""

    def __init__(self) -> None:
        self._waiting: dict[str, Call] = {}

    def __len__(self) -> int:
        return sum(len(call.tickets) for call in self._waiting.values())

    def take(self, size: int) -> Call:
        first = next(iter(self._waiting.values()))
        taken: dict[str, Ticket] = {}
        left = []
        for ticket in first.tickets:
            if len(taken) < size and ticket.case.id not in taken:
                taken[ticket.case.id] = ticket
            else:
                left.append(ticket)
        self.drop(first.commit)
        self.add(replace(first, tickets=left))  # at the back: commits take turns, so a drift favours none
        return replace(first, tickets=list(taken.values()))

    def add(self, call: Call) -> None:
        others = self._waiting[call.commit].tickets if call.commit in self._waiting else ()
        if call.tickets:
            self._waiting[call.commit] = replace(call, tickets=[*call.tickets, *others])

    def drop(self, commit: str) -> None:
        self._waiting.pop(commit, None)
