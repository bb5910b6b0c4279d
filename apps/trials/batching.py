"""Groups a round's trials into calls of the evaluator, and says how many calls may be in flight."""

import math
from collections.abc import Sequence

from apps.targets.schema import Target
from apps.trials.types import TrialRequest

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


def evaluator_limit(target: Target, sandbox: str, *, inline: bool) -> int | None:
    """None leaves it to the workers' slots."""
    config = target.evaluator
    if config.is_embedded:
        return 1  # one call already uses every core
    if config.concurrency:
        # For a hosted model it counts requests, and each call makes its own side by side.
        return max(1, config.concurrency // config.batch_size) if config.spec else config.concurrency
    # A whole suite's metric is often a time. Unisolated commands may share ports and files.
    is_unisolated = sandbox == "worktree" and (not config.spec or target.checks)
    return 1 if inline or target.cases is None or is_unisolated else None


class Backlog:
    """The requests that no call has taken, in a queue for each commit."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[TrialRequest]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def take(self, size: int) -> list[TrialRequest]:
        """A batch for one commit, with no case in it twice."""
        commit = next(iter(self._waiting))
        taken: dict[str, TrialRequest] = {}
        left = []
        for request in self._waiting.pop(commit):
            if len(taken) < size and request.case.id not in taken:
                taken[request.case.id] = request
            else:
                left.append(request)
        self.add(left)  # at the back: commits take turns, so that a drift in the evaluator favours none
        return list(taken.values())

    def add(self, requests: Sequence[TrialRequest]) -> None:
        """Each goes before those that already wait for its commit."""
        for commit in dict.fromkeys(request.commit for request in requests):
            added = [request for request in requests if request.commit == commit]
            self._waiting[commit] = added + self._waiting.get(commit, [])

    def drop(self, commit: str) -> None:
        self._waiting.pop(commit, None)
