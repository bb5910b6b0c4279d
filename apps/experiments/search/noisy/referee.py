"""The referee for a noisy evaluator. It explores leniently, because the verdict will be strict."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from apps.core.numbers import format_change, format_score
from apps.core.text import counted
from apps.experiments.rules.accept import Decision
from apps.experiments.search.lab import BudgetSpentError, Lab, Node, Order, Purpose
from apps.experiments.search.noisy import hypotheses
from apps.experiments.search.noisy.evidence import Evidence, is_pass_fail
from apps.experiments.search.noisy.race import ROUND, Question, Race
from apps.experiments.search.referee import crashed, margin_of

FALSE_KEEP, MISSED_GAIN, MISSED_GAIN_PATIENT = 0.08, 0.5, 0.15
FALSE_PARITY, MISSED_PARITY = 0.05, 0.1
FALSE_DROP, MISSED_DROP = 0.05, 0.3
ABLATION_TRIALS = 16
REQUIRED_TRIALS, REQUIRED_ODDS = 10, 10

# Yields the trials that it wants next, and is told whether there was budget for them.
Trying = Generator[list[Order], bool, Decision]


class NoisyReferee:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._suite, self._margin = lab, lab.suite, margin_of(lab)
        self._evidence = Evidence(lab)
        self._reference_crashes = False
        cases = len(self._suite.search)
        self._longest = max(min(12 * cases, 300), 2 * cases, 24 if self._evidence.is_pass_fail else 12)

    def criteria(self, size: int) -> str:
        reference = self._evidence.reference.name
        text = f"Evidence of a gain over {reference}"
        if size < self._lab.best.size:
            text += f", or of no loss beyond {format_score(self._margin)}"
        return text + (", with no required case worse." if self._suite.required else ".")

    def least_trials(self) -> int:
        return min(ROUND, 2 * len(self._suite.search))

    def decide(self, nodes: Sequence[Node], reserve: int, *, patient: bool = False) -> list[Decision]:
        missed = MISSED_GAIN_PATIENT if patient else MISSED_GAIN
        return self._side_by_side(nodes, lambda node: self._try(node, missed), reserve)

    def ablation_trials(self, change: Node) -> int:
        return min(ABLATION_TRIALS, 4 * len(self._suite.search))

    def can_go(self, ablated: Node, reserve: int) -> Decision:
        return self._side_by_side([ablated], self._try_without, reserve)[0]

    def separates(self, first: Decision, second: Decision) -> bool:
        assert first.interval
        assert second.interval
        widths = [(high - low) / 2 for low, high in (first.interval, second.interval)]
        return abs((first.score or 0) - (second.score or 0)) ** 2 > widths[0] ** 2 + widths[1] ** 2

    def record(self, node: Node) -> None:
        if node.status != "crash" and node.scores:
            self._evidence.absorb(node)

    def _side_by_side(
        self, nodes: Sequence[Node], attempt: Callable[[Node], Trying], reserve: int
    ) -> list[Decision]:
        """Each round measures what all the open races ask for at once, so that they run in parallel."""
        self._evidence.refresh([*nodes])
        self._reference_crashes, has_budget = False, True
        trying, decisions = {node: attempt(node) for node in nodes}, dict[Node, Decision]()
        started: set[Node] = set()
        while trying:
            orders: dict[Order, None] = {}
            for node, steps in list(trying.items()):
                try:
                    orders |= dict.fromkeys(steps.send(has_budget) if node in started else next(steps))
                except StopIteration as end:
                    decisions[node] = end.value
                    del trying[node]
            started |= set(trying)
            try:
                crashes = self._lab.measure(self._affordable(list(orders), reserve), Purpose.SEARCH, reserve)
            except BudgetSpentError:
                crashes, has_budget = {}, False
            for node, cause in crashes.items():
                self._reference_crashes |= node not in trying
                if trying.pop(node, None):
                    decisions[node] = crashed(cause)
            if self._evidence.is_pass_fail and not all(map(is_pass_fail, [self._evidence.reference, *nodes])):
                self._evidence, started = Evidence(self._lab), set()  # the scores are not 0 or 1 after all
                trying = {node: attempt(node) for node in trying}
            self._evidence.refresh([*nodes])
        return [decisions[node] for node in nodes]

    def _affordable(self, orders: list[Order], reserve: int) -> list[Order]:
        room = self._lab.trials_left() - reserve
        if orders and room < 1:
            raise BudgetSpentError
        return orders[: int(min(room, len(orders)))]

    def _try(self, node: Node, missed: float) -> Trying:
        race = Race(self._evidence, self._suite, node, self._evidence.hypotheses)
        saved = self._lab.best.size - node.size
        holds: bool | None = False
        is_near_floor = race.prior(-self._margin) > 0.98 and self._evidence.is_pass_fail
        if saved > 0 and not is_near_floor:
            holds = yield from self._ask(race, Question(-self._margin, FALSE_PARITY, MISSED_PARITY), 2)
            if not holds:
                loss = f"loss of more than {format_score(self._margin)}"
                why = f"The trials point to a {loss}." if holds is False else f"A {loss} is not ruled out."
                return replace(self._decision(race, False, why), is_clear=holds is False)
        bound = self._evidence.model.least_gain
        gains = yield from self._ask(race, Question(bound, FALSE_KEEP, missed), 0.5 if holds else 1)
        is_likely = gains is None and not holds and race.posterior.chance_above(bound) > 0.6
        if (gains or is_likely or holds) and (dropped := (yield from self._dropped(race))):
            return self._decision(race, False, f"A required case may have dropped: {', '.join(dropped[:5])}.")
        if gains:
            return self._decision(race, True, "The trials point to a gain.")
        if is_likely:
            why = "The trials ran out, with a gain more likely than not."
            return replace(self._decision(race, True, why), is_clear=False)
        if holds:
            why = f"Any loss is within {format_score(self._margin)}, with {saved:,} bytes less editable text."
            return replace(self._decision(race, True, why), at_parity=True)
        why = "The trials show no gain." if gains is False else "The trials ran out with no clear gain."
        why += " Nearly every case fails either way, so parity shows nothing." * (saved > 0)
        return replace(self._decision(race, False, why), is_clear=gains is False and saved <= 0)

    def _try_without(self, ablated: Node) -> Trying:
        evidence = self._evidence
        effects = evidence.effects.get(ablated.undoes) if ablated.undoes else None
        guesses = (
            evidence.hypotheses
            if effects is None
            else hypotheses.about_an_undoing(evidence.hypotheses, effects)
        )
        race = Race(evidence, self._suite, ablated, guesses)
        holds = yield from self._ask(race, Question(-evidence.model.least_gain, FALSE_DROP, MISSED_DROP), 0.3)
        if holds and not (yield from self._dropped(race)):
            why = "The gain that this change showed does not depend on it, so it is dropped."
            return replace(self._decision(race, True, why), at_parity=True)
        why = (
            "It is needed: the score falls without it."
            if holds is False
            else "It may be needed, so it stays."
        )
        return replace(self._decision(race, False, why), is_clear=holds is False)

    def _ask(
        self, race: Race, question: Question, length: float
    ) -> Generator[list[Order], bool, bool | None]:
        """None when the race has run `length` times its usual limit, or the budget has ended."""
        limit = race.spent + length * self._longest
        while (answer := question.answer(race.factor(question.bound))) is None and race.spent < limit:
            orders = race.orders(question.bound, with_reference=not self._reference_crashes)
            has_budget = yield orders
            race.spent += len(orders)
            race.look()
            if not has_budget:
                return question.answer(race.factor(question.bound))
        return answer

    def _dropped(self, race: Race) -> Generator[list[Order], bool, list[str]]:
        """Each required case is tried until its own trials clear it, or point to a large drop."""
        required = {
            case: index for index, case in enumerate(self._suite.search) if case in self._suite.required
        }
        node, sizes = race.node, self._evidence.model.sizes
        while True:
            likelihood = race.fit.likelihood
            odds = {
                case: likelihood[row, sizes + 2 :].mean() / likelihood[row, 0]
                for case, row in required.items()
            }
            tried = {case: len(node.scores.get(case, ())) for case in required}
            if clear := [case for case in required if odds[case] >= REQUIRED_ODDS]:
                return clear
            doubtful = [case for case in required if odds[case] > 0.3 and tried[case] < REQUIRED_TRIALS]
            sides = [node] if self._reference_crashes else [node, self._evidence.reference]
            if not doubtful or not (yield [(side, case) for side in sides for case in doubtful]):
                return [case for case in required if odds[case] > 2 or not tried[case]]
            race.look()

    def _decision(self, race: Race, keep: bool, why: str) -> Decision:
        evidence, node = self._evidence, race.node
        if not node.scores:
            return Decision(False, f"Not measured: the budget ran out, or no trial could tell. {why}")
        before, score = map(evidence.as_score, race.posterior.scores())
        low, high = sorted(
            end * (-1 if self._suite.direction.minimize else 1) for end in race.posterior.interval()
        )
        ends = " to ".join(format_score(end, digits=3, signed=True) for end in (low, high))
        trials = counted(node.trials, "trial")
        cases = "" if self._suite.is_whole else f" of {counted(len(node.scores), 'case')}"
        explanation = (
            f"{why} It was compared with {evidence.reference.name} on {trials}{cases}, "
            f"against {evidence.reference.trials:,}. The score is estimated to go from "
            f"{' to '.join(format_change(before, score))}, a difference of {ends} (95%)."
        )
        return Decision(keep, explanation, False, before, score, (low, high))
