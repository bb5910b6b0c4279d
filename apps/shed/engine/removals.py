"""Weighs removals in a run. Each is one commit on the baseline, found again by its key on resuming."""

from collections.abc import Sequence
from dataclasses import replace

from apps.core.numbers import format_score
from apps.core.text import counted
from apps.experiments.engine import RunBackend
from apps.experiments.models import Experiment
from apps.experiments.wording import measurement, named
from apps.jobs.context import Stopped
from apps.search import (
    ABLATION_STAGE,
    OUT_OF_BUDGET,
    BudgetSpentError,
    Decision,
    Node,
    Reason,
    spare_trials,
    weigh,
)
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, UNTESTED, RemovalEffect, Removed
from apps.shed.rules.components import Component, removal

UNMEASURED = {
    "budget": "The budget ran out before it was measured.",
    "interrupted": "The run was stopped before it was measured.",
}


def _can_go(row: Experiment) -> bool:
    """The ledger gives no class to the removals together, nor to a steady score that proved nothing."""
    is_steady = row.at_parity and row.is_clear
    return row.failure_class == DEAD_WEIGHT or row.status == Experiment.Status.KEEP or is_steady


def _explain(decision: Decision) -> str:
    found = decision.comparison
    if found is None:
        return decision.cause
    text, margin = f"Without it: {measurement(found)}", format_score(found.criteria.margin)
    if found.dropped:
        return f"{text} A required case drops: {named(found.dropped)}."
    if decision.reason is Reason.AT_FLOOR:
        return f"{text} That is the floor, so parity shows nothing."
    if not decision.is_clear:
        text += f" A loss over {margin} is not ruled out."
        return f"The budget ran out. {text}" if decision.reason is Reason.OUT_OF_BUDGET else text
    if decision.at_parity and (found.criteria.noisy or not found.gain):
        text = f"No effect on these cases. {text}"
    if decision.at_parity and (found.criteria.noisy or found.broken):
        text += f" Any loss is within {margin}."
    return text


class RunRemovalEvaluator:
    """Nothing is ledgered here, since what can go alone may yet prove needed."""

    def __init__(self, backend: RunBackend, components: Sequence[Component]) -> None:
        self._backend = backend
        self._numbers = {component: number for number, component in enumerate(components)}
        self._nodes = {tuple(row.keys): node for node, row in backend.rows.items() if node.parent}
        self._reopened = {node for node in self._nodes.values() if not node.is_clear}
        self._reference = backend.nodes[0]
        self._stops = 0
        self.stopped = "complete"

    def alone(self, component: Component) -> RemovalEffect:
        return self.trying((component,))

    def trying(self, removed: Removed) -> RemovalEffect:
        """The first Stop ends this step, and what it found is still tried together."""
        backend = self._backend
        room = spare_trials(backend)
        if backend.noisy:
            room /= 2  # so that one close call leaves something for the rest
        elif any(map(_can_go, backend.rows.values())):
            room -= len(backend.suite.search)
        return self._weigh(removed, self._reference, room, is_step=False)

    def together(self, removed: Removed) -> RemovalEffect:
        backend, key = self._backend, self._key(removed)
        if (node := self._nodes.get(key)) and _can_go(row := backend.rows[node]):
            # It has been measured alone, or before the run was resumed.
            decision = Decision(
                keep=True,
                reason=Reason.COMPARED,
                at_parity=row.at_parity,
                before=row.before,
                score=row.score,
                interval=row.interval,
            )
            backend.settle(node, decision, explanation=row.explanation, ledgered=False)
        room = spare_trials(backend)
        finding = self._weigh(removed, self._reference, room, is_step=True)
        if finding.is_harmful:  # parity never lowers the bar, so small losses cannot add up
            self._reference = self._nodes[key]
        return finding

    def _weigh(self, removed: Removed, reference: Node, room: float, *, is_step: bool) -> RemovalEffect:
        backend, node = self._backend, self._nodes.get(self._key(removed))
        if node and node.status != "measuring" and node not in self._reopened:
            return self._finding(node)
        self._reopened -= {node}
        if self._stops > is_step:
            return self._unmeasured(node, "interrupted")
        if node is None and room < len(backend.suite.search):
            return self._unmeasured(node, "budget")
        node = node or self._commit(removed)
        try:
            decision = weigh(backend, reference, node, room)
        except BudgetSpentError:
            return self._unmeasured(node, "budget")
        except Stopped:
            self._stops = 1 + is_step
            backend.job.answer_stop()
            return self._unmeasured(node, "interrupted")
        if decision.reason is Reason.OUT_OF_BUDGET and not self._stops:
            self.stopped = "budget"
        row = backend.rows[node]
        row.failure_class = DEAD_WEIGHT if decision.keep else ""
        if decision.is_clear:
            row.ledger_id = ""  # an earlier row left it open, so this answer gets its own
        settled = replace(decision, keep=decision.keep and is_step)
        backend.settle(node, settled, explanation=_explain(decision), ledgered=False)
        return self._finding(node)

    def _finding(self, node: Node) -> RemovalEffect:
        backend, row = self._backend, self._backend.rows[node]
        if node.status == "crash":
            explanation = f"The evaluator fails without it: {row.explanation}"
            return RemovalEffect(NEEDED, explanation, has_crashed=True, experiment=row.pk)
        if row.score is None or row.before is None or row.interval is None:
            return RemovalEffect(UNTESTED, row.explanation)
        can_go, direction = _can_go(row), backend.suite.direction
        low, high = sorted(direction.gain(end, 0) for end in row.interval)
        # A model that always answers alike still changes a borderline answer or two at any edit.
        is_touchy = bool(backend.run.settings.evaluator.model) and not backend.noisy
        contribution = direction.gain(row.score, row.before)
        is_gain_or_loss = row.is_clear and not row.at_parity
        return RemovalEffect(
            DEAD_WEIGHT if can_go else NEEDED if row.is_clear else UNTESTED,
            row.explanation,
            contribution=contribution,
            interval=(low, high),
            is_harmful=can_go and not row.at_parity,
            is_doubtful=is_touchy and not can_go and contribution > 0 > low,
            has_moved=is_gain_or_loss or (not backend.noisy and contribution != 0),
            experiment=row.pk,
        )

    def _unmeasured(self, node: Node | None, stopped: str) -> RemovalEffect:
        self.stopped = "interrupted" if self._stops else stopped
        if node:
            self._backend.settle(node, OUT_OF_BUDGET, explanation=UNMEASURED[stopped], ledgered=False)
        return RemovalEffect(UNTESTED, UNMEASURED[stopped])

    def _commit(self, removed: Removed) -> Node:
        backend, names = self._backend, [component.name for component in removed]
        subject = names[0] if len(names) == 1 else f"{counted(len(names), 'component')}: {', '.join(names)}"
        node = self._nodes[self._key(removed)] = backend.add(
            backend.nodes[0],
            removal(backend.baseline_files, removed),
            f"Remove {subject}",
            keys=list(self._key(removed)),
            stage=ABLATION_STAGE,
            proposer="shed",
            reason="Text that changes no result costs tokens and attention on every use.",
            expected_impact="The score holds with less text.",
            criteria="No loss beyond the margin." if backend.noisy else "No loss.",
        )
        return node

    def _key(self, removed: Removed) -> tuple[int, ...]:
        return tuple(sorted(self._numbers[component] for component in removed))
