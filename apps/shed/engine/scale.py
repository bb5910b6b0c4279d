"""Weighs removals with the search's referee. Each is a commit on the baseline, found again by its key."""

from collections.abc import Sequence
from dataclasses import replace

from apps.core.text import counted
from apps.experiments.engine.lab import RunLab
from apps.experiments.engine.loop import search_of
from apps.experiments.rules.accept import Decision
from apps.experiments.rules.intervals import paired_interval
from apps.experiments.search import final
from apps.experiments.search.detection import measure_or_fail
from apps.experiments.search.exact import measured
from apps.experiments.search.lab import BudgetSpentError, Node, Purpose
from apps.experiments.search.referee import margin_of
from apps.experiments.search.tree import ABLATION_STAGE
from apps.jobs.context import Stopped
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, UNTESTED, Finding, Removed
from apps.shed.rules.components import Component, removal

UNMEASURED = {
    "budget": "The budget ran out before it was settled.",
    "interrupted": "The run was stopped first.",
}
AT_THE_FLOOR = "Nearly every case fails with and without it, so parity shows nothing."


class RefereeScale:
    def __init__(self, lab: RunLab, components: Sequence[Component]) -> None:
        self._lab, self._search = lab, search_of(lab)
        self._numbers = {component: number for number, component in enumerate(components)}
        self._nodes = {tuple(row.keys): node for node, row in lab.rows.items() if node.parent}
        self._stops = 0
        self.stopped = "complete"

    def alone(self, component: Component) -> Finding:
        """The first Stop ends this step, and what it found is still tried together."""
        lab = self._lab
        together = final.reserved_trials(lab) if lab.noisy else len(lab.suite.search) * self._has_spare()
        return self._weigh((component,), final.reserved_trials(lab) + together, is_step=False)

    def together(self, removed: Removed) -> Finding:
        lab, node = self._lab, self._nodes.get(self._key(removed))
        if node and node.status == "discard" and lab.rows[node].failure_class == DEAD_WEIGHT:
            row = lab.rows[node]  # the first to go has just been measured alone
            decision = Decision(True, row.explanation, row.at_parity, row.before, row.score, row.interval)
            lab.settle(node, decision, ledgered=False)
            self._search = search_of(lab)  # its referee reads the new best from the nodes
        return self._weigh(removed, final.reserved_trials(lab), is_step=True)

    def _weigh(self, removed: Removed, reserve: int, *, is_step: bool) -> Finding:
        lab, node = self._lab, self._nodes.get(self._key(removed))
        if node and node.status != "measuring":
            return self._finding(node)
        try:
            if self._stops > is_step:
                return Finding(UNTESTED, UNMEASURED["interrupted"])
            if not node and lab.trials_left() - reserve < self._search.referee.least_trials():
                raise BudgetSpentError
            node = node or self._commit(removed)
            decision = self._strict(node, self._search.referee.decide([node], reserve, patient=True)[0])
            if decision.crashed:  # it is the removal's fault only if the baseline still works
                measure_or_fail(lab, [(lab.nodes[0], lab.suite.search[0])], Purpose.PROBE)
        except BudgetSpentError:
            return self._unsettled(node, "budget")
        except Stopped:
            self._stops = 1 + is_step
            lab.job.answer_stop()
            return self._unsettled(node, "interrupted")
        if not decision.is_clear and lab.trials_left() - reserve < 1 and self.stopped == "complete":
            self.stopped = "budget"
        lab.rows[node].failure_class = DEAD_WEIGHT if decision.keep else ""
        self._settle(node, replace(decision, keep=decision.keep and is_step))
        return self._finding(node)

    def _strict(self, node: Node, decision: Decision) -> Decision:
        """The search may keep what is only likely to help. Here `is_clear` must mean that it is known."""
        lab, direction = self._lab, self._lab.suite.direction
        if decision.crashed:
            return decision
        if not lab.noisy:
            before, after = measured(lab.best).results, measured(node).results
            scores = ([side[case].score for case in before] for side in (before, after))
            is_clear = decision.keep or bool(direction.worsened(before, after))
            return replace(decision, interval=paired_interval(*scores), is_clear=is_clear)
        if not decision.keep or all(direction.gain(0, end) > 0 for end in decision.interval or (0,)):
            return decision
        is_pass_fail = all(score in (0, 1) for scores in node.scores.values() for score in scores)
        if is_pass_fail and abs((decision.before or 0) - direction.minimize) <= margin_of(lab):
            return replace(decision, keep=False, explanation=AT_THE_FLOOR, is_clear=False)
        return replace(decision, at_parity=True)

    def _finding(self, node: Node) -> Finding:
        row, direction = self._lab.rows[node], self._lab.suite.direction
        if node.status == "crash":
            return Finding(NEEDED, f"The evaluator fails without it: {row.explanation}", experiment=row.pk)
        can_go = row.failure_class == DEAD_WEIGHT
        finding = Finding(DEAD_WEIGHT if can_go else NEEDED if row.is_clear else UNTESTED, row.explanation)
        if row.score is None or row.before is None:
            return finding
        low, high = sorted(direction.gain(end, 0) for end in row.interval)
        if can_go and row.at_parity:
            finding = replace(finding, explanation=f"No effect on these cases. {row.explanation}")
        return replace(
            finding,
            contribution=direction.gain(row.score, row.before),
            interval=(low, high),
            is_harmful=can_go and not row.at_parity,
            experiment=row.pk,
        )

    def _unsettled(self, node: Node | None, stopped: str) -> Finding:
        self.stopped = "interrupted" if self._stops else stopped
        if node:
            self._settle(node, Decision(False, UNMEASURED[stopped], is_clear=False))
        return Finding(UNTESTED, UNMEASURED[stopped])

    def _settle(self, node: Node, decision: Decision) -> None:
        """The ledger waits for the end, since what can go alone may yet prove needed."""
        referee = self._search.referee
        self._lab.settle(node, decision, ledgered=False)
        referee.record(node)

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
            criteria=self._search.referee.criteria(0),
        )
        return node

    def _has_spare(self) -> bool:
        return any(row.failure_class == DEAD_WEIGHT for row in self._lab.rows.values())

    def _key(self, removed: Removed) -> tuple[int, ...]:
        return tuple(sorted(self._numbers[component] for component in removed))
