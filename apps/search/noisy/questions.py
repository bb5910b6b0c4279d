"""The questions that one candidate must answer under noise, and the sentence that explains the outcome.

Its methods are generators that yield the trials which they need next, so that several can share a round.
"""

from collections.abc import Generator
from dataclasses import replace

from apps.core.numbers import format_change, format_interval, format_score
from apps.core.text import counted
from apps.search.backend import Lab, Node, Order
from apps.search.decision import Decision
from apps.search.noisy.evidence import Evidence
from apps.search.noisy.sequential_test import Question, Race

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

Trying = Generator[list[Order], None, Decision]


class Contest:
    def __init__(self, lab: Lab, evidence: Evidence, node: Node) -> None:
        self._lab, self._evidence, self._node = lab, evidence, node
        hindsight = evidence.hindsight(node.undoes) if node.undoes else None
        guesses = hindsight.undone(evidence.hypotheses) if hindsight else evidence.hypotheses
        self._race = Race(evidence, lab.suite, node, guesses)
        self.has_budget = self.may_repeat_reference = True

    def for_a_place(self, patience: float) -> Trying:
        """A smaller candidate is first asked whether it loses anything, and then whether it gains."""
        evidence, race, margin = self._evidence, self._race, self._evidence.margin
        saved, holds = self._lab.best.size - self._node.size, None
        is_at_floor = evidence.is_pass_fail and race.prior(-margin) > 0.98
        if saved > 0 and not is_at_floor:
            holds = yield from self._ask(
                Question(-margin, FALSE_PARITY, MISSED_PARITY), PARITY_LENGTH * (1 + 2 * patience)
            )
            if not holds:
                loss = f"loss of more than {format_score(margin)}"
                why = f"A {loss} is not ruled out." if holds is None else f"The trials point to a {loss}."
                return self._decision(False, why, is_clear=holds is False)
        missed = MISSED_GAIN_HASTY + patience * (MISSED_GAIN_PATIENT - MISSED_GAIN_HASTY)
        question = Question(evidence.model.least_gain, FALSE_GAIN, missed)
        # A deletion that holds is kept anyway, and calling it a gain would let the reference slip.
        is_lenient = not holds and self._gains_are_small()
        gains = yield from self._ask(question, HASTY_LENGTH + patience * (1 - HASTY_LENGTH), is_lenient)
        if (gains or holds) and (dropped := (yield from self._dropped())):
            return self._decision(False, f"A required case may have dropped: {', '.join(dropped[:5])}.")
        if gains:
            is_clear = bool(question.answer(race.factor(question.bound)))
            why = "The trials point to a gain." if is_clear else "The trials lean towards a small gain."
            return self._decision(True, why, is_clear=is_clear)
        if holds:
            why = f"Any loss is within {format_score(margin)}, with {saved:,} bytes less editable text."
            return replace(self._decision(True, why), at_parity=True)
        why = "The trials ran out with no clear gain." if gains is None else "The trials show no gain."
        why += " Nearly every case fails either way, so parity shows nothing." * (saved > 0)
        return self._decision(False, why, is_clear=gains is False and saved <= 0)

    def without_a_change(self) -> Trying:
        question = Question(-self._evidence.model.least_gain, FALSE_DROP, MISSED_DROP)
        holds = yield from self._ask(question, ABLATION_LENGTH)
        if holds is None and not self._gains_are_small() and self._race.factor(question.bound) > 2:
            holds = True
        if holds and not (yield from self._dropped()):
            why = "No gain can be traced to this change, so it is dropped."
            return replace(self._decision(True, why), at_parity=True)
        why = (
            "It is needed: the trials point to a loss without it."
            if holds is False
            else "It may be needed, so it stays."
        )
        return self._decision(False, why, is_clear=holds is False)

    def _ask(
        self, question: Question, length: float, lenient: bool = False
    ) -> Generator[list[Order], None, bool | None]:
        """None when its trials, or the budget, ended with no answer."""
        race, start = self._race, self._race.spent
        while True:
            used = min(1, (race.spent - start) / (length * self._evidence.longest)) if self.has_budget else 1
            answer = question.answer(race.factor(question.bound), eased=0.9 * used * lenient)
            if answer is not None or used == 1:
                return answer
            control = self._control(question) * self.may_repeat_reference
            yield (orders := race.orders(question.bound, control))
            race.spent += len(orders)
            race.look()

    def _control(self, question: Question) -> float:
        """Parity is a claim about both sides, and a baseline's first score may be a lucky one."""
        reference = self._evidence.reference
        is_new = reference.parent is None and reference.trials < len(reference.scores) + FRESH_TRIALS
        return CLOSE_CONTROL if question.bound < 0 or is_new else CONTROL

    def _gains_are_small(self) -> bool:
        """Where hardly any edit is a clear gain, what is to be had must be gathered from doubtful ones."""
        measured = [node for node in self._lab.nodes if node.is_proposal and node.score is not None]
        clear = sum(node.status == "keep" and node.is_clear and not node.at_parity for node in measured)
        return clear + 0.5 < RARE * len(measured)

    def _dropped(self) -> Generator[list[Order], None, list[str]]:
        """Each required case is tried until its own trials clear it, or point to a large drop."""
        suite, node, first_large_loss = self._lab.suite, self._node, self._evidence.model.sizes + 2
        rows = {case: row for row, case in enumerate(suite.search) if case in suite.required}
        while True:
            likelihood = self._race.fit.likelihood
            odds = {
                case: likelihood[row, first_large_loss:].mean() / likelihood[row, 0]
                for case, row in rows.items()
            }
            sides = [node, self._evidence.reference][: 1 + self.may_repeat_reference]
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
            self._race.look()

    def _decision(self, keep: bool, why: str, *, is_clear: bool = True) -> Decision:
        evidence, node, posterior = self._evidence, self._node, self._race.posterior
        if not node.scores:
            return Decision(False, "Not measured: the budget ran out first.", is_clear=False)
        before, score = map(evidence.as_score, posterior.scores())
        low, high = (score - before + side * self._race.margin_of_error() for side in (-1, 1))
        ends = format_interval((low, high))
        trials = counted(node.trials, "trial") + f" of {counted(len(node.scores), 'case')}" * (
            not self._lab.suite.is_whole
        )
        if evidence.reference is not self._lab.best:
            why += " Changes kept at parity do not move the mark, so that small losses cannot add up."
        explanation = (
            f"{why} It was compared on {trials} with {evidence.reference.name}, which has had "
            f"{counted(evidence.reference.trials, 'trial')}. The score is estimated to go from "
            f"{' to '.join(format_change(before, score))}, a difference of {ends} (95%)."
        )
        return Decision(keep, explanation, False, before, score, (low, high), is_clear)
