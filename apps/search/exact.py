"""The referee for an evaluator that gives a case the same score every time."""

from collections.abc import Iterable, Mapping, Sequence

from apps.core.numbers import format_change, format_score
from apps.core.text import counted
from apps.search.acceptance import crashed, criteria_for
from apps.search.backend import Lab, Node, Purpose
from apps.search.comparison import Comparison, Criteria, Outcome, compare
from apps.search.decision import Decision, Measured

WITNESSES = 5  # cases that a change fixed, which are enough to show that it is still needed


class ExactReferee:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._suite = lab, lab.suite
        self._witnessed: dict[Node, list[str]] = {}

    def criteria(self, size: int) -> str:
        best, direction = measured(self._lab.best), self._suite.direction
        may_tie = size < best.size and not direction.at_floor(best.results)
        tie, better = ("at most", "below") if direction.minimize else ("at least", "above")
        text = f"A score {tie if may_tie else better} {format_score(best.score)}"
        return text + (", with no required case worse." if self._suite.required else ".")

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
        criteria = criteria_for(self._lab, searched=True)
        found = compare(measured(best), measured(node), criteria)
        # The search is lenient: any higher score is kept, and the verdict says whether it was chance.
        is_higher = found.gain > 0 and not found.dropped
        at_parity = not found.gain and found.outcome is Outcome.PARITY and found.saved > 0
        on = "the whole suite" if self._suite.is_whole else counted(found.cases, "case")
        basis = f"It was compared with {best.name} on {on}, one trial each."
        return Decision(
            keep=is_higher or at_parity,
            explanation=f"{_explain(found, criteria)} {basis}",
            at_parity=at_parity,
            before=found.before,
            score=found.after,
        )

    def _witnesses(self, change: Node) -> list[str]:
        if change not in self._witnessed:
            lost = self._suite.direction.worsened(measured(change).results, measured(change.origin).results)
            self._witnessed[change] = sorted(lost or self._suite.search)[:WITNESSES]
        return self._witnessed[change]


def measured(node: Node, cases: Iterable[str] | None = None) -> Measured:
    return Measured({case: node.scores[case][:1] for case in cases or node.scores}, node.size)


def _explain(found: Comparison, criteria: Criteria) -> str:
    before, after = format_change(found.before, found.after)
    if found.dropped:
        names = ", ".join(found.dropped[:5])
        return f"The score went from {before} to {after}, but a required case dropped: {names}."
    if found.gain:
        return f"The score {'improved' if found.gain > 0 else 'worsened'} from {before} to {after}."
    if found.saved <= 0:
        return f"The score stayed at {after}, and the editable text is no smaller."
    if found.outcome is Outcome.AT_FLOOR:
        return "Every case fails with and without this change, so parity shows nothing."
    if found.outcome is Outcome.UNCLEAR:
        return (
            f"The score held at {after}, but with {found.mended:,} mended and {found.broken:,} broken, "
            f"so a loss of more than {format_score(criteria.margin)} cannot be ruled out."
        )
    return f"The score held at {after} with {found.saved:,} bytes less editable text."
