"""Of several candidates that were measured side by side, only one can become the best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from apps.search.acceptance import AcceptanceRule
from apps.search.decision import Decision, Selection
from apps.search.node import Node
from apps.search.scores import Direction


class Adviser(Protocol):
    """A model's opinion. It is asked only what the measurements leave open."""

    def prefer(self, tied: Sequence[Node]) -> tuple[Node, str] | None:
        """With its reason, or None when it gives no usable answer."""

    def holds_open(self, stage: int) -> bool:
        """Whether a stage that has met its criteria should go on."""


def one_winner(
    decisions: Mapping[Node, Decision], rule: AcceptanceRule, direction: Direction, adviser: Adviser | None
) -> dict[Node, Decision]:
    """The winner comes last, so that the others are settled against the best that they were compared with."""
    passed = [node for node, decision in decisions.items() if decision.keep]
    if len(passed) < 2:
        return dict(sorted(decisions.items(), key=lambda item: item[1].keep))

    def rank(node: Node) -> tuple[bool, float, int]:
        return decisions[node].at_parity, -direction.gain(0, decisions[node].score or 0), node.size

    passed.sort(key=rank)
    tied = [node for node in passed if not rule.separates(decisions[passed[0]], decisions[node])]
    advice = adviser.prefer(tied) if adviser and len(tied) > 1 else None
    winner, opinion = advice or (passed[0], None)
    selection = Selection(winner, tied, opinion)
    settled = {node: decision for node, decision in decisions.items() if node not in passed}
    for node in passed:
        if node is not winner:
            settled[node] = replace(decisions[node], keep=False, at_parity=False, selection=selection)
    settled[winner] = replace(decisions[winner], selection=selection)
    return settled
