"""The referee for a noisy evaluator. It explores leniently, because the verdict will be strict."""

from collections.abc import Callable, Sequence

from apps.core.numbers import format_score
from apps.search.acceptance import crashed
from apps.search.backend import BudgetSpentError, Lab, Node, Order, Purpose
from apps.search.decision import Decision
from apps.search.noisy.evidence import Evidence
from apps.search.noisy.questions import ABLATION_LENGTH, Contest, Trying
from apps.search.noisy.sequential_test import ROUND
from apps.search.retrying import measure_with_retries


class NoisyReferee:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._suite = lab, lab.suite
        self._evidence = Evidence(lab)

    def criteria(self, size: int) -> str:
        text = f"Evidence of a gain over {self._evidence.reference.name}"
        if size < self._lab.best.size:
            text += f", or of no loss beyond {format_score(self._evidence.margin)}"
        return text + (", with no required case worse." if self._suite.required else ".")

    def least_trials(self) -> int:
        return min(ROUND, 2 * len(self._suite.search))

    def decide(self, nodes: Sequence[Node], reserve: int, *, patient: float = 0) -> list[Decision]:
        return self._side_by_side(nodes, lambda contest: contest.for_a_place(patient), reserve)

    def ablation_trials(self, change: Node) -> int:
        return 2 * self.least_trials() + round(self.doubt(change) * ABLATION_LENGTH * self._evidence.longest)

    def doubt(self, change: Node) -> float:
        hindsight = self._evidence.hindsight(change)
        return 1 - hindsight.chance_above(self._evidence.model.least_gain) if hindsight else 1

    def can_go(self, ablated: Node, reserve: int) -> Decision:
        return self._side_by_side([ablated], Contest.without_a_change, reserve)[0]

    def separates(self, first: Decision, second: Decision) -> bool:
        widths = [(each.interval[1] - each.interval[0]) / 2 for each in (first, second) if each.interval]
        return ((first.score or 0) - (second.score or 0)) ** 2 > sum(width**2 for width in widths)

    def record(self, node: Node) -> None:
        if node.status != "crash" and node.scores:
            self._evidence.absorb(node)

    def _side_by_side(
        self, nodes: Sequence[Node], attempt: Callable[[Contest], Trying], reserve: int
    ) -> list[Decision]:
        """Each round measures what all the open contests ask for at once, so that they run in parallel."""
        decisions: dict[Node, Decision] = {}
        contests: dict[Node, tuple[Contest, Trying]] = {}
        has_budget = True
        while waiting := [node for node in nodes if node not in decisions]:
            sides = [self._evidence.reference, *nodes]
            if self._evidence.is_pass_fail and not all(side.is_pass_fail for side in sides):
                self._evidence, contests = Evidence(self._lab), {}  # the scores are not 0 or 1 after all
            self._evidence.refresh(nodes)
            orders: dict[Order, None] = {}
            for node in waiting:
                if node not in contests:
                    contest = Contest(self._lab, self._evidence, node)
                    contests[node] = contest, attempt(contest)
                contests[node][0].has_budget = has_budget
                try:
                    orders |= dict.fromkeys(next(contests[node][1]))
                except StopIteration as end:
                    decisions[node] = end.value
            try:
                affordable = self._affordable(list(orders), reserve)
                crashes = measure_with_retries(self._lab, affordable, Purpose.SEARCH, reserve)
            except BudgetSpentError:
                crashes, has_budget = {}, False
            decisions |= {node: crashed(cause) for node, cause in crashes.items() if node in nodes}
            for contest, _ in contests.values():
                contest.may_repeat_reference &= self._evidence.reference not in crashes
        return [decisions[node] for node in nodes]

    def _affordable(self, orders: list[Order], reserve: int) -> list[Order]:
        room = self._lab.trials_left() - reserve
        if orders and room < 1:
            raise BudgetSpentError
        return orders[: int(min(room, len(orders)))]
