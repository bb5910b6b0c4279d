"""The acceptance rule for a noisy evaluator. It explores leniently, because the verdict will be strict."""

from collections.abc import Callable, Sequence

from apps.search.backend import Backend, Bar, BudgetSpentError, NodeCase
from apps.search.decision import Decision, crashed
from apps.search.node import Node, Purpose
from apps.search.noisy.evidence import Evidence
from apps.search.noisy.questions import ABLATION_LENGTH, Deciding, Questions
from apps.search.noisy.sequential_test import ROUND
from apps.search.retrying import measure_with_retries


class SequentialRule:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._suite = backend, backend.suite
        self._evidence = Evidence(backend)

    def bar_for(self, size: int) -> Bar:
        return Bar(self._evidence.reference, may_tie=size < self._backend.best.size)

    def least_trials(self) -> int:
        return min(ROUND, 2 * len(self._suite.search))

    def decide(self, nodes: Sequence[Node], reserve: int, *, patient: float = 0) -> list[Decision]:
        return self._side_by_side(nodes, lambda questions: questions.should_keep(patient), reserve)

    def ablation_trials(self, change: Node) -> int:
        return 2 * self.least_trials() + round(self.doubt(change) * ABLATION_LENGTH * self._evidence.longest)

    def doubt(self, change: Node) -> float:
        hindsight = self._evidence.hindsight(change)
        return 1 - hindsight.chance_above(self._evidence.model.least_gain) if hindsight else 1

    def can_go(self, ablated: Node, reserve: int) -> Decision:
        return self._side_by_side([ablated], Questions.can_drop_change, reserve)[0]

    def separates(self, first: Decision, second: Decision) -> bool:
        widths = [(each.interval[1] - each.interval[0]) / 2 for each in (first, second) if each.interval]
        return ((first.score or 0) - (second.score or 0)) ** 2 > sum(width**2 for width in widths)

    def record(self, node: Node) -> None:
        if node.status != "crash" and node.scores:
            self._evidence.absorb(node)

    def _side_by_side(
        self, nodes: Sequence[Node], attempt: Callable[[Questions], Deciding], reserve: int
    ) -> list[Decision]:
        """Each round measures what all the open questions ask for at once, so that they run in parallel."""
        decisions: dict[Node, Decision] = {}
        asking: dict[Node, tuple[Questions, Deciding]] = {}
        has_budget = True
        while waiting := [node for node in nodes if node not in decisions]:
            sides = [self._evidence.reference, *nodes]
            if self._evidence.is_pass_fail and not all(side.is_pass_fail for side in sides):
                self._evidence, asking = Evidence(self._backend), {}  # the scores are not 0 or 1 after all
            self._evidence.refresh(nodes)
            wanted: dict[NodeCase, None] = {}
            for node in waiting:
                if node not in asking:
                    questions = Questions(self._backend, self._evidence, node)
                    asking[node] = questions, attempt(questions)
                asking[node][0].has_budget = has_budget
                try:
                    wanted |= dict.fromkeys(next(asking[node][1]))
                except StopIteration as end:
                    decisions[node] = end.value
            try:
                affordable = self._affordable(list(wanted), reserve)
                crashes = measure_with_retries(self._backend, affordable, Purpose.SEARCH, reserve)
            except BudgetSpentError:
                crashes, has_budget = {}, False
            decisions |= {node: crashed(cause) for node, cause in crashes.items() if node in nodes}
            for questions, _ in asking.values():
                questions.may_repeat_reference &= self._evidence.reference not in crashes
        return [decisions[node] for node in nodes]

    def _affordable(self, wanted: list[NodeCase], reserve: int) -> list[NodeCase]:
        room = self._backend.trials_left() - reserve
        if wanted and room < 1:
            raise BudgetSpentError
        return wanted[: int(min(room, len(wanted)))]
