"""The search. Each step reads where it stands from the nodes, so it resumes after any interruption."""

import math
from dataclasses import dataclass

from apps.experiments.wording import Verdict
from apps.search import detection, ending, final
from apps.search.acceptance import Referee, crashed
from apps.search.backend import Ask, BudgetSpentError, Lab, Node, Purpose
from apps.search.decision import Decision
from apps.search.exact import ExactReferee, measured
from apps.search.noisy.acceptance import NoisyReferee
from apps.search.retrying import measure_with_retries
from apps.search.selection import Adviser, one_winner
from apps.search.tree import ABLATION_STAGE, Tree, summary

SCARCE_TRIALS, AMPLE_TRIALS = 60, 150  # for each proposal
FIRST_IDEAS = 15


@dataclass(frozen=True)
class Strategy:
    most_experiments: int | None = None
    tree: Tree | None = None  # without one, the search climbs
    adviser: Adviser | None = None
    detects_noise: bool = True  # False when the configuration says whether there is any


class Search:
    def __init__(self, lab: Lab, strategy: Strategy) -> None:
        self.lab, self.strategy = lab, strategy
        self._earlier = len(self.proposals)  # a resumed run is not judged by its old crashes
        self._referee: Referee | None = None

    def explore(self) -> str:
        """Returns why it stopped. Raises CrashError when nothing works."""
        try:
            self.measure_baseline()
            self.learn_noise()
            while not (reason := self._step()):
                pass
        except BudgetSpentError:
            return "budget"
        return reason

    def measure_baseline(self) -> None:
        lab, baseline = self.lab, self.lab.nodes[0]
        if baseline.is_kept:
            return
        orders = [(baseline, case) for case in lab.suite.search if case not in baseline.scores]
        for cause in measure_with_retries(lab, orders, Purpose.SEARCH, even_unscored=True).values():
            lab.settle(baseline, crashed(cause))
            raise detection.CrashError(cause)
        lab.settle(baseline, Decision(True, "The score to beat.", score=measured(baseline).score))

    def learn_noise(self) -> None:
        lab = self.lab
        if lab.noisy is None:
            lab.note_noise(detection.probe(lab, 2 * len(lab.suite.holdout)))
        if lab.noisy:
            detection.gauge(lab, 2 * len(final.final_cases(lab)))

    def ablate(self) -> None:
        """Takes each kept change out in turn, and leaves out those that do nothing."""
        try:
            for change in sorted(self._unproven(), key=self.referee.doubt, reverse=True):
                if self.lab.trials_left() <= (reserve := final.reserved_trials(self.lab)) and self.lab.noisy:
                    return
                if ablated := self.lab.undo(change):
                    self.settle(ablated, self.referee.can_go(ablated, reserve))
        except BudgetSpentError:
            return  # the changes that are left stay in, and the verdict judges them with the rest

    def compare(self, other: Node) -> Verdict:
        """For a change that no search chose, so that every case is a fair test of it."""
        lab = self.lab
        if not lab.noisy:
            missing = [(other, case) for case in lab.suite.search if case not in other.scores]
            detection.measure_or_fail(lab, missing, Purpose.SEARCH)
            if self.strategy.detects_noise:
                self._finds_noise(other, 0)
        return final.compare_on_every_case(lab, other)

    def settle(self, node: Node, decision: Decision) -> None:
        referee = self.referee  # built first, or it would count this node twice
        self.lab.settle(node, decision)
        referee.record(node)

    @property
    def referee(self) -> Referee:
        self._referee = self._referee or (NoisyReferee if self.lab.noisy else ExactReferee)(self.lab)
        return self._referee

    @property
    def proposals(self) -> list[Node]:
        return [node for node in self.lab.nodes if node.is_proposal]

    def _step(self) -> str | None:
        proposals, tree, limit = self.proposals, self.strategy.tree, self.strategy.most_experiments
        if waiting := [node for node in proposals if node.status == "measuring"]:
            self._contest(waiting)
            return None
        recent = proposals[self._earlier :]
        beyond_repair = [node for node in recent if not (tree and tree.may_debug(node))]
        if cause := ending.failing_cause(beyond_repair, limit):
            raise detection.CrashError(cause)
        if ending.is_exhausted(recent, limit):
            return "exhausted"
        if (stage := self._stage(proposals)) == ABLATION_STAGE:
            return "complete"
        asks = tree.asks(self.lab, stage) if tree else [Ask(self.lab.best)]
        each = self.referee.least_trials() + self.lab.trials_per_proposal()
        room = min((self.lab.trials_left() - self._reserve()) / each, len(asks)) if each < math.inf else 0
        if limit is not None:
            room = min(room, limit - len(proposals))
        if room < 1:
            return "budget"
        self.lab.propose(asks[: int(room)], self.referee.criteria)
        return None

    def _contest(self, nodes: list[Node]) -> None:
        lab, reserve = self.lab, self._reserve()
        decisions = dict(
            zip(nodes, self.referee.decide(nodes, reserve, patient=self._patience()), strict=True)
        )
        is_first = not any(node.status == "keep" and not node.at_parity for node in lab.nodes)
        if self.strategy.detects_noise and not lab.noisy and is_first:
            winners = (
                node for node, decision in decisions.items() if decision.keep and not decision.at_parity
            )
            if any(self._finds_noise(node, reserve) for node in winners):
                return
        for node, decision in one_winner(
            decisions, self.referee, lab.suite.direction, self.strategy.adviser
        ).items():
            self.settle(node, decision)

    def _finds_noise(self, node: Node, reserve: int) -> bool:
        if found := detection.was_luck(self.lab, node, reserve):
            self.lab.note_noise(True)
            self._referee = None
            self.learn_noise()
        return found

    def _stage(self, proposals: list[Node]) -> int:
        tree, adviser, limit = self.strategy.tree, self.strategy.adviser, self.strategy.most_experiments
        stage = proposals[-1].stage if proposals else 1
        share = max(self.lab.share_spent(), len(proposals) / limit if limit else 0)
        if not tree or not tree.meets_criteria(self.lab, stage, share):
            return stage
        is_held = adviser and adviser.holds_open(stage, summary(self.lab.nodes, stage))
        return stage if is_held else stage + 1

    def _patience(self) -> float:
        """From 0 to 1, by the trials that there are for each proposal still to come."""
        made, limit = len(self.proposals), self.strategy.most_experiments
        # With no limit, a proposer that has had many ideas is expected to have as many again.
        coming = made + FIRST_IDEAS if limit is None else max(1, limit - made + 1)
        each = max((self.lab.trials_left() - self._reserve()) / coming, self.lab.trials_per_proposal())
        return min(1.0, max(0.0, (each - SCARCE_TRIALS) / (AMPLE_TRIALS - SCARCE_TRIALS)))

    def _reserve(self) -> int:
        ablation = sum(map(self.referee.ablation_trials, self._unproven()))
        return final.reserved_trials(self.lab) + ablation

    def _unproven(self) -> list[Node]:
        """Kept changes that add text, and have not been ablated since the last one was kept."""
        best = self.lab.best
        tested = {node.undoes for node in self.lab.nodes[best.last_edit() :] if node.status != "measuring"}
        return [node for node in best.changes() if node not in tested and node.size > node.origin.size]
