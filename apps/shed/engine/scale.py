"""Weighs removals in a run. Each is one commit on the baseline, found again by its key on resuming."""

from collections.abc import Sequence
from dataclasses import replace

from apps.core.text import counted
from apps.experiments.engine.context import RunLab
from apps.experiments.models import Experiment
from apps.jobs.context import Stopped
from apps.search import final
from apps.search.backend import BudgetSpentError, Node, Purpose
from apps.search.decision import Decision
from apps.search.detection import measure_or_fail
from apps.search.tree import ABLATION_STAGE
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, UNTESTED, Removed
from apps.shed.rules.ablation import RemovalEffect as Finding
from apps.shed.rules.components import Component, removal
from apps.shed.rules.parity import OUT_OF_BUDGET, weigh

UNMEASURED = {
    "budget": "The budget ran out before it was measured.",
    "interrupted": "The run was stopped before it was measured.",
}


def _can_go(row: Experiment) -> bool:
    """The ledger gives no class to the removals together, nor to a steady score that proved nothing."""
    is_steady = row.at_parity and row.is_clear
    return row.failure_class == DEAD_WEIGHT or row.status == Experiment.Status.KEEP or is_steady


class RunScale:
    """Nothing is ledgered here, since what can go alone may yet prove needed."""

    def __init__(self, lab: RunLab, components: Sequence[Component]) -> None:
        self._lab = lab
        self._numbers = {component: number for number, component in enumerate(components)}
        self._nodes = {tuple(row.keys): node for node, row in lab.rows.items() if node.parent}
        self._reopened = {node for node in self._nodes.values() if not node.is_clear}
        self._reference = lab.nodes[0]
        self._stops = 0
        self.stopped = "complete"

    def alone(self, component: Component) -> Finding:
        return self.trying((component,))

    def trying(self, removed: Removed) -> Finding:
        """The first Stop ends this step, and what it found is still tried together."""
        lab = self._lab
        room = lab.trials_left() - final.reserved_trials(lab)
        if lab.noisy:
            room /= 2  # so that one close call leaves something for the rest
        elif any(map(_can_go, lab.rows.values())):
            room -= len(lab.suite.search)
        return self._weigh(removed, self._reference, room, is_step=False)

    def together(self, removed: Removed) -> Finding:
        lab, key = self._lab, self._key(removed)
        if (node := self._nodes.get(key)) and _can_go(row := lab.rows[node]):
            # It has been measured alone, or before the run was resumed.
            decision = Decision(True, row.explanation, row.at_parity, row.before, row.score, row.interval)
            lab.settle(node, decision, ledgered=False)
        room = lab.trials_left() - final.reserved_trials(lab)
        finding = self._weigh(removed, self._reference, room, is_step=True)
        if finding.is_harmful:  # parity never lowers the bar, so small losses cannot add up
            self._reference = self._nodes[key]
        return finding

    def _weigh(self, removed: Removed, reference: Node, room: float, *, is_step: bool) -> Finding:
        lab, node = self._lab, self._nodes.get(self._key(removed))
        if node and node.status != "measuring" and node not in self._reopened:
            return self._finding(node)
        self._reopened -= {node}
        if self._stops > is_step:
            return self._unmeasured(node, "interrupted")
        if node is None and room < len(lab.suite.search):
            return self._unmeasured(node, "budget")
        node = node or self._commit(removed)
        try:
            decision = weigh(lab, reference, node, room)
            if decision.crashed:  # it is the removal's fault only if the baseline still works
                measure_or_fail(lab, [(lab.nodes[0], lab.suite.search[0])], Purpose.PROBE)
        except BudgetSpentError:
            return self._unmeasured(node, "budget")
        except Stopped:
            self._stops = 1 + is_step
            lab.job.answer_stop()
            return self._unmeasured(node, "interrupted")
        if decision.explanation.startswith(OUT_OF_BUDGET) and not self._stops:
            self.stopped = "budget"
        row = lab.rows[node]
        row.failure_class = DEAD_WEIGHT if decision.keep else ""
        if decision.is_clear:
            row.ledger_id = ""  # an earlier row left it open, so this answer gets its own
        lab.settle(node, replace(decision, keep=decision.keep and is_step), ledgered=False)
        return self._finding(node)

    def _finding(self, node: Node) -> Finding:
        lab, row = self._lab, self._lab.rows[node]
        if node.status == "crash":
            explanation = f"The evaluator fails without it: {row.explanation}"
            return Finding(NEEDED, explanation, has_crashed=True, experiment=row.pk)
        if row.score is None or row.before is None or row.interval is None:
            return Finding(UNTESTED, row.explanation)
        can_go, direction = _can_go(row), lab.suite.direction
        low, high = sorted(direction.gain(end, 0) for end in row.interval)
        # A model that always answers alike still changes a borderline answer or two at any edit.
        is_touchy = bool(lab.run.settings.evaluator.model) and not lab.noisy
        contribution = direction.gain(row.score, row.before)
        is_gain_or_loss = row.is_clear and not row.at_parity
        return Finding(
            DEAD_WEIGHT if can_go else NEEDED if row.is_clear else UNTESTED,
            row.explanation,
            contribution=contribution,
            interval=(low, high),
            is_harmful=can_go and not row.at_parity,
            is_doubtful=is_touchy and not can_go and contribution > 0 > low,
            has_moved=is_gain_or_loss or (not lab.noisy and contribution != 0),
            experiment=row.pk,
        )

    def _unmeasured(self, node: Node | None, stopped: str) -> Finding:
        self.stopped = "interrupted" if self._stops else stopped
        if node:
            self._lab.settle(node, Decision(False, UNMEASURED[stopped], is_clear=False), ledgered=False)
        return Finding(UNTESTED, UNMEASURED[stopped])

    def _commit(self, removed: Removed) -> Node:
        lab, names = self._lab, [component.name for component in removed]
        subject = names[0] if len(names) == 1 else f"{counted(len(names), 'component')}: {', '.join(names)}"
        node = self._nodes[self._key(removed)] = lab.add(
            lab.nodes[0],
            removal(lab.bench.baseline_files, removed),
            f"Remove {subject}",
            keys=list(self._key(removed)),
            stage=ABLATION_STAGE,
            proposer="shed",
            reason="Text that changes no result costs tokens and attention on every use.",
            expected_impact="The score holds with less text.",
            criteria="No loss beyond the margin." if lab.noisy else "No loss.",
        )
        return node

    def _key(self, removed: Removed) -> tuple[int, ...]:
        return tuple(sorted(self._numbers[component] for component in removed))
