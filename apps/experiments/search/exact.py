"""The referee for an evaluator that gives a case the same score every time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from apps.core.numbers import format_change
from apps.core.text import counted
from apps.experiments.rules.accept import BetterOrSimpler, Decision, Measured
from apps.experiments.search.lab import Lab, Node, Purpose
from apps.experiments.search.referee import crashed

WITNESSES = 5  # cases that a change fixed, which are enough to show that it is still needed


class ExactReferee:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._suite = lab, lab.suite
        self._rule = BetterOrSimpler(lab.suite.direction, lab.suite.required)
        self._witnessed: dict[Node, list[str]] = {}

    def criteria(self, size: int) -> str:
        return self._rule.criteria(measured(self._lab.best), size)

    def least_trials(self) -> int:
        return len(self._suite.search)

    def decide(self, nodes: Sequence[Node], reserve: int, *, patient: float = 0) -> list[Decision]:
        crashes = self._fill(nodes, self._suite.search, reserve)
        return [crashed(crashes[node]) if node in crashes else self._decision(node) for node in nodes]

    def ablation_trials(self, change: Node) -> int:
        return len(self._witnesses(change))

    def doubt(self, change: Node) -> float:
        return 0

    def can_go(self, ablated: Node, reserve: int) -> Decision:
        assert ablated.undoes
        witnesses, best = self._witnesses(ablated.undoes), self._lab.best
        if crashes := self._fill([ablated], witnesses, reserve):
            return crashed(crashes[ablated])
        before, after = (measured(node, witnesses).score for node in (best, ablated))
        if len(ablated.scores) < len(self._suite.search) and self._suite.direction.gain(before, after) < 0:
            change = " to ".join(format_change(before, after))
            on = f"On {counted(len(witnesses), 'case')} that this change improved"
            return Decision(False, f"It is needed. {on}, the score goes from {change} without it.")
        return self.decide([ablated], reserve)[0]

    def separates(self, first: Decision, second: Decision) -> bool:
        return bool(self._suite.direction.gain(first.score or 0, second.score or 0))

    def record(self, node: Node) -> None:
        pass  # the nodes hold all that it needs

    def _fill(self, nodes: Sequence[Node], cases: Sequence[str], reserve: int) -> Mapping[Node, str]:
        orders = [(node, case) for node in nodes for case in cases if case not in node.scores]
        return self._lab.measure(orders, Purpose.SEARCH, reserve)

    def _decision(self, node: Node) -> Decision:
        best = self._lab.best
        before, after = measured(best), measured(node)
        decision = self._rule.decide(before, after)
        on = "the whole suite" if self._suite.is_whole else counted(len(node.scores), "case")
        explanation = f"{decision.explanation} It was compared with {best.name} on {on}, one trial each."
        return replace(decision, explanation=explanation, before=before.score, score=after.score)

    def _witnesses(self, change: Node) -> list[str]:
        if change not in self._witnessed:
            lost = self._suite.direction.worsened(measured(change).results, measured(change.origin).results)
            self._witnessed[change] = sorted(lost or self._suite.search)[:WITNESSES]
        return self._witnessed[change]


def measured(node: Node, cases: Iterable[str] | None = None) -> Measured:
    return Measured({case: node.scores[case][:1] for case in cases or node.scores}, node.size)
