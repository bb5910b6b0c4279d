"""The protocol: each removal alone, then together. Of two duplicates, each can go alone but not both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from apps.shed.rules.components import Component

DEAD_WEIGHT, NEEDED, UNTESTED = "dead_weight", "needed", "untested"
Removed = tuple[Component, ...]


@dataclass(frozen=True)
class Finding:
    outcome: str
    explanation: str
    gain: float | None = None  # from the removal; positive is better, whichever way the score runs
    interval: tuple[float, float] | None = None  # of the gain, at 95%
    helps: bool = False  # the gain is clear of any noise
    removed: Removed = ()  # all that was left out when this was measured
    goes_with: Component | None = None  # the larger removal that takes this one along


class Scale(Protocol):
    def weigh(self, removed: Removed, against: Removed = (), *, alone: bool = False) -> Finding:
        """Compares the repository without `removed` to the repository without `against`.

        Asked again, it gives the same answer at no cost. `alone` leaves budget for the later steps.
        """


class Ablation:
    """`components` come in the order in which they should go, and each before those that it holds."""

    def __init__(
        self, components: Sequence[Component], scale: Scale, report: Callable[[Component, Finding], None]
    ) -> None:
        self._components, self._scale, self._report = components, scale, report
        self.findings: dict[Component, Finding] = {}
        self.confirmed: Removed = ()
        self._best: Removed = ()

    def run(self) -> None:
        alone: dict[Component, Finding] = {}
        for component in self._components:
            if not any(each.holds(component) for each in alone):
                finding = self._scale.weigh((component,), alone=True)
                self._note(component, finding)
                if finding.outcome == DEAD_WEIGHT:
                    alone[component] = finding
        # Harmful text goes first and raises the bar, so that its gain cannot hide the loss of something else.
        for component in sorted(
            (each for each in alone if alone[each].helps), key=lambda c: -(alone[c].gain or 0)
        ):
            self._admit((component,))
            self._best = self.confirmed
        self._admit(tuple(each for each in alone if not alone[each].helps))
        for component in self._components:
            if component not in self.findings:
                self._settle_part(component)

    def _admit(self, group: Removed) -> None:
        """Halves a group that fails, so that one needed duplicate among many costs only a few comparisons."""
        if not group:
            return
        finding = self._scale.weigh(self.confirmed + group, self._best)
        if finding.outcome == DEAD_WEIGHT:
            self.confirmed += group
        elif len(group) > 1:
            self._admit(group[: len(group) // 2])
            self._admit(group[len(group) // 2 :])
        else:
            explanation = f"It could go alone, but not with the other removals. {finding.explanation}"
            self._note(group[0], replace(finding, explanation=explanation))

    def _settle_part(self, component: Component) -> None:
        """It was passed over because what holds it could go alone. That may since have proved needed."""
        if whole := next((each for each in self.confirmed if each.holds(component)), None):
            explanation = f"It goes with its {whole.kind}."
            self._note(component, replace(self.findings[whole], explanation=explanation, goes_with=whole))
            return
        finding = self._scale.weigh((*self.confirmed, component), self._best)
        self._note(component, finding)
        if finding.outcome == DEAD_WEIGHT:
            self.confirmed += (component,)

    def _note(self, component: Component, finding: Finding) -> None:
        self.findings[component] = finding
        self._report(component, finding)
