"""Noise takes many calls for each answer, so one that fails now and then must not cost the answer."""

from collections import Counter
from collections.abc import Mapping, Sequence

from apps.search.backend import BudgetSpentError, Lab, Node, Order, Purpose

MOST_CRASHES = 3  # of one node, with no score between them


def measure_with_retries(
    lab: Lab, orders: Sequence[Order], purpose: Purpose, reserve: int = 0, *, even_unscored: bool = False
) -> Mapping[Node, str]:
    """Like `Lab.measure`, but asks again after a crash while the budget lasts.

    A candidate that crashes before its first score is probably broken, so it gets no second try.
    `even_unscored` gives it one, for when its crash would end the run.
    """
    causes: dict[Node, str] = {}
    streaks: Counter[Node] = Counter()
    unaffordable: list[Order] = []
    crashes, unmade = _attempt(lab, orders, purpose, reserve)
    # Paid crashes raise the price of a trial, and scores lower it again, so what was put off may fit later.
    while crashes or unaffordable:
        for node, cause in crashes.items():
            made_some = sum(each is node for each, _ in unmade) < sum(each is node for each, _ in orders)
            streaks[node] = 1 if made_some else streaks[node] + 1
            if not (node.scores or even_unscored) or streaks[node] == MOST_CRASHES:
                causes[node] = cause
        wanted = [(node, case) for node, case in (*unmade, *unaffordable) if node not in causes]
        room = int(max(0, min(len(wanted), lab.trials_left() - reserve)))
        orders, unaffordable = wanted[:room], wanted[room:]
        if unaffordable and not (orders or crashes or causes):
            raise BudgetSpentError
        if not orders:
            return {**crashes, **causes}
        crashes, unmade = _attempt(lab, orders, purpose, reserve)
    return causes


def _attempt(
    lab: Lab, orders: Sequence[Order], purpose: Purpose, reserve: int
) -> tuple[Mapping[Node, str], list[Order]]:
    """The causes of any crashes, and the orders that they left without a score."""

    def count(node: Node, case: str) -> int:
        return len(node.scores_for(purpose).get(case, ()))

    reached = {order: count(*order) for order in orders}
    crashes, unmade = lab.measure(orders, purpose, reserve), []
    for order in orders if crashes else ():
        reached[order] += 1
        if reached[order] > count(*order):
            unmade.append(order)
    return crashes, unmade
