"""Of several candidates that were measured side by side, only one can become the best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from apps.search.acceptance import Referee
from apps.search.backend import Node
from apps.search.decision import Decision
from apps.trials.results import Direction


class Adviser(Protocol):
    """A model's opinion. It is asked only what the measurements leave open."""

    def prefer(self, tied: Sequence[Node]) -> tuple[Node, str] | None:
        """With its reason, or None when it gives no usable answer."""

    def holds_open(self, stage: int, summary: str) -> bool:
        """Whether a stage that has met its criteria should go on."""


def one_winner(
    decisions: Mapping[Node, Decision], referee: Referee, direction: Direction, adviser: Adviser | None
) -> dict[Node, Decision]:
    """The winner comes last, so that the others are settled against the best that they were compared with."""
    passed = [node for node, decision in decisions.items() if decision.keep]
    passed.sort(
        key=lambda node: (
            decisions[node].at_parity,
            -direction.gain(0, decisions[node].score or 0),
            node.size,
        )
    )
    if not passed:
        return dict(decisions)
    winner, note = passed[0], ""
    tied = [node for node in passed if not referee.separates(decisions[winner], decisions[node])]
    if len(tied) > 1:
        note = " The measurements cannot separate the best drafts."
        if adviser and (opinion := adviser.prefer(tied)):
            winner, note = opinion[0], f"{note} The judge chose experiment {opinion[0].number}: {opinion[1]}"
    settled = {node: decision for node, decision in decisions.items() if node not in passed}
    for node in passed:
        if node is not winner:
            why = f"{note} That is the one kept." if node in tied else " That one scored better."
            explanation = f"{decisions[node].explanation} It lost to {winner.name}.{why}"
            settled[node] = replace(decisions[node], keep=False, at_parity=False, explanation=explanation)
    return {**settled, winner: replace(decisions[winner], explanation=decisions[winner].explanation + note)}
