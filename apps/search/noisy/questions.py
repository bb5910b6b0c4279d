"""The questions that one candidate must answer under noise: does it gain, does it lose, is it needed?

The methods are generators that yield the trials which they need next, so that several can share a round.
"""

from collections.abc import Generator
from dataclasses import replace

from apps.search.backend import Backend, NodeCase
from apps.search.decision import OUT_OF_BUDGET, Decision, Reason
from apps.search.node import Node
from apps.search.noisy.evidence import Evidence
from apps.search.noisy.sequential_test import Question, SequentialTest

# Error rates of the sequential tests. A missed gain is cheap while there are more ideas than trials for them.
FALSE_GAIN, MISSED_GAIN_HASTY, MISSED_GAIN_PATIENT = 0.04, 0.6, 0.15
FALSE_PARITY, MISSED_PARITY = 0.04, 0.05
FALSE_DROP, MISSED_DROP = 0.07, 0.1
# How long each may run, as a share of `Evidence.longest`.
HASTY_LENGTH, PARITY_LENGTH, ABLATION_LENGTH = 0.4, 2, 0.15
# The reference's least share of the trials.
CONTROL, CLOSE_CONTROL, FRESH_TRIALS = 0.07, 0.4, 24
RARE = 1 / 18  # clear gains among the edits
REQUIRED_TRIALS = (4, 10)  # on each side: for any required case, and for one in doubt
REQUIRED_ODDS = 10

Deciding = Generator[list[NodeCase], None, Decision]


class Questions:
    def __init__(self, backend: Backend, evidence: Evidence, node: Node) -> None:
        self._backend, self._evidence, self._node = backend, evidence, node
        hindsight = evidence.hindsight(node.undoes) if node.undoes else None
        guesses = hindsight.undone(evidence.hypotheses) if hindsight else evidence.hypotheses
        self._test = SequentialTest(evidence, backend.suite, node, guesses)
        self.has_budget = self.may_repeat_reference = True

    def should_keep(self, patience: float) -> Deciding:
        """A smaller candidate is first asked whether it loses anything, and then whether it gains."""
        evidence, margin = self._evidence, self._evidence.margin
        is_smaller, holds = self._node.size < self._backend.best.size, None
        is_at_floor = evidence.is_pass_fail and self._test.prior(-margin) > 0.98
        if is_smaller and not is_at_floor:
            parity = Question(-margin, FALSE_PARITY, MISSED_PARITY)
            holds = yield from self._ask(parity, PARITY_LENGTH * (1 + 2 * patience))
            if holds is None:
                return self._decision(Reason.POSSIBLE_LOSS, is_clear=False)
            if not holds:
                return self._decision(Reason.LOSS)

        missed = MISSED_GAIN_HASTY + patience * (MISSED_GAIN_PATIENT - MISSED_GAIN_HASTY)
        gain = Question(evidence.model.least_gain, FALSE_GAIN, missed)
        # A deletion that holds is kept anyway, and calling it a gain would let the reference slip.
        is_lenient = not holds and self._gains_are_small()
        gains = yield from self._ask(gain, HASTY_LENGTH + patience * (1 - HASTY_LENGTH), lenient=is_lenient)
        if gains or holds:
            dropped = yield from self._dropped()
            if dropped:
                return replace(self._decision(Reason.REQUIRED_DROPPED), dropped=dropped)
        if gains and gain.answer(self._test.factor(gain.bound)):
            return self._decision(Reason.GAIN, keep=True)
        if gains:
            return self._decision(Reason.SMALL_GAIN, keep=True, is_clear=False)
        if holds:
            return replace(self._decision(Reason.PARITY, keep=True), at_parity=True)
        if gains is None:
            return self._decision(Reason.NO_CLEAR_GAIN, is_clear=False)
        return self._decision(Reason.NO_GAIN, is_clear=not is_smaller)

    def can_drop_change(self) -> Deciding:
        """For an ablation, which is kept if the score holds without the change."""
        question = Question(-self._evidence.model.least_gain, FALSE_DROP, MISSED_DROP)
        holds = yield from self._ask(question, ABLATION_LENGTH)
        if holds is None and not self._gains_are_small() and self._test.factor(question.bound) > 2:
            holds = True
        if holds and not (yield from self._dropped()):
            return replace(self._decision(Reason.NOT_NEEDED, keep=True), at_parity=True)
        if holds is False:
            return self._decision(Reason.NEEDED)
        return self._decision(Reason.POSSIBLY_NEEDED, is_clear=False)

    def _ask(
        self, question: Question, length: float, *, lenient: bool = False
    ) -> Generator[list[NodeCase], None, bool | None]:
        """None when its trials, or the budget, ended with no answer."""
        test, start = self._test, self._test.spent
        while True:
            used = min(1, (test.spent - start) / (length * self._evidence.longest)) if self.has_budget else 1
            answer = question.answer(test.factor(question.bound), eased=0.9 * used if lenient else 0)
            if answer is not None or used == 1:
                return answer
            control = self._control(question) if self.may_repeat_reference else 0
            wanted = test.next_trials(question.bound, control)
            yield wanted
            test.spent += len(wanted)
            test.look()

    def _control(self, question: Question) -> float:
        """Parity is a claim about both sides, and a baseline's first score may be a lucky one."""
        reference = self._evidence.reference
        is_new = reference.parent is None and reference.trials < len(reference.scores) + FRESH_TRIALS
        return CLOSE_CONTROL if question.bound < 0 or is_new else CONTROL

    def _gains_are_small(self) -> bool:
        """Where hardly any edit is a clear gain, what is to be had must be gathered from doubtful ones."""
        measured = [node for node in self._backend.nodes if node.is_proposal and node.score is not None]
        clear = sum(node.status == "keep" and node.is_clear and not node.at_parity for node in measured)
        return clear + 0.5 < RARE * len(measured)

    def _dropped(self) -> Generator[list[NodeCase], None, list[str]]:
        """Each required case is tried until its own trials clear it, or point to a large drop."""
        suite, node, first_large_loss = self._backend.suite, self._node, self._evidence.model.sizes + 2
        rows = {case: row for row, case in enumerate(suite.search) if case in suite.required}
        while True:
            likelihood = self._test.fit.likelihood
            odds = {
                case: likelihood[row, first_large_loss:].mean() / likelihood[row, 0]
                for case, row in rows.items()
            }
            sides = [node, self._evidence.reference] if self.may_repeat_reference else [node]
            tried = {case: min(len(side.scores.get(case, ())) for side in sides) for case in rows}
            doubtful = [case for case in rows if tried[case] < REQUIRED_TRIALS[bool(odds[case] > 0.15)]]
            if not doubtful or not self.has_budget or max(odds.values()) >= REQUIRED_ODDS:
                return [case for case in rows if odds[case] > 2 or not tried[case]]
            yield [
                (side, case)
                for case in doubtful
                for side in sides
                if len(side.scores.get(case, ())) == tried[case]
            ]
            self._test.look()

    def _decision(self, reason: Reason, *, keep: bool = False, is_clear: bool = True) -> Decision:
        if not self._node.scores:
            return OUT_OF_BUDGET
        before, score = map(self._evidence.as_score, self._test.posterior.scores())
        error = self._test.margin_of_error()
        return Decision(
            keep=keep,
            reason=reason,
            is_clear=is_clear,
            before=before,
            score=score,
            interval=(score - before - error, score - before + error),
            reference=self._evidence.reference,
        )
