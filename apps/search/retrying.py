"""Asks the backend for trials. A call that fails now and then must not cost the whole answer."""

from collections import Counter
from collections.abc import Mapping, Sequence

from apps.search.backend import Backend, BudgetSpentError, CrashError, NodeCase
from apps.search.node import Node, Purpose

MOST_CRASHES = 3  # of one node, with no score between them


def turns(
    nodes: Sequence[Node], cases: Sequence[str], repeats: int, purpose: Purpose
) -> list[list[NodeCase]]:
    """The trials that are still missing, turn by turn, so that a drift in the evaluator favours no node."""
    made = {(node, case): len(node.scores_for(purpose).get(case, ())) for node in nodes for case in cases}
    return [[pair for pair, count in made.items() if count <= turn] for turn in range(repeats)]


def measure_or_fail(backend: Backend, wanted: Sequence[NodeCase], purpose: Purpose, reserve: int = 0) -> None:
    for cause in measure_with_retries(backend, wanted, purpose, reserve, even_unscored=True).values():
        raise CrashError(cause)


def measure_with_retries(
    backend: Backend,
    wanted: Sequence[NodeCase],
    purpose: Purpose,
    reserve: int = 0,
    *,
    even_unscored: bool = False,
) -> Mapping[Node, str]:
    """Like `Backend.measure`, but asks again after a crash while the budget lasts.

    A candidate that crashes before its first score is probably broken, so it gets no second try.
    `even_unscored` gives it one, for when its crash would end the run.
    """
    causes: dict[Node, str] = {}
    streaks: Counter[Node] = Counter()
    unaffordable: list[NodeCase] = []
    crashes, unmade = _attempt(backend, wanted, purpose, reserve)
    # Paid crashes raise the price of a trial, and scores lower it again, so what was put off may fit later.
    while crashes or unaffordable:
        for node, cause in crashes.items():
            made_some = sum(each is node for each, _ in unmade) < sum(each is node for each, _ in wanted)
            streaks[node] = 1 if made_some else streaks[node] + 1
            if not (node.scores or even_unscored) or streaks[node] == MOST_CRASHES:
                causes[node] = cause
        remaining = [(node, case) for node, case in (*unmade, *unaffordable) if node not in causes]
        room = int(max(0, min(len(remaining), backend.trials_left() - reserve)))
        wanted, unaffordable = remaining[:room], remaining[room:]
        if unaffordable and not (wanted or crashes or causes):
            raise BudgetSpentError
        if not wanted:
            return {**crashes, **causes}
        crashes, unmade = _attempt(backend, wanted, purpose, reserve)
    return causes


def _attempt(
    backend: Backend, wanted: Sequence[NodeCase], purpose: Purpose, reserve: int
) -> tuple[Mapping[Node, str], list[NodeCase]]:
    """The causes of any crashes, and the trials that they left without a score."""

    def count(node: Node, case: str) -> int:
        return len(node.scores_for(purpose).get(case, ()))

    reached = {pair: count(*pair) for pair in wanted}
    crashes, unmade = backend.measure(wanted, purpose, reserve), []
    for pair in wanted if crashes else ():
        reached[pair] += 1
        if reached[pair] > count(*pair):
            unmade.append(pair)
    return crashes, unmade
