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
    contribution: float | None = None  # how much better the score was before the removal
    interval: tuple[float, float] | None = None  # of the contribution, at 95%
    is_harmful: bool = False  # the removal improved the score, by more than any noise
    is_doubtful: bool = False  # it seems needed, by no more than any edit might cost
    experiment: int | None = None
    goes_with: Component | None = None  # the larger removal that takes this one along
    was_covered: bool = False  # it could go alone, because something else did its work


class Scale(Protocol):
    """Asked again, it gives the same answer at no cost."""

    def alone(self, component: Component) -> Finding:
        """Compares the repository without the component to the baseline."""

    def together(self, removed: Removed) -> Finding:
        """Compares these removals to the best so far, and makes them the best if they lose nothing."""


class Ablation:
    """`components` come in the order in which they should go, and each before those that it holds."""

    def __init__(
        self, components: Sequence[Component], scale: Scale, report: Callable[[Component, Finding], None]
    ) -> None:
        self._components, self._scale, self._report = components, scale, report
        self.findings: dict[Component, Finding] = {}
        self._confirmed: Removed = ()

    def run(self) -> None:
        spare: dict[Component, Finding] = {}
        for component in self._components:
            if not any(each.holds(component) for each in spare):
                self._note(component, finding := self._scale.alone(component))
                if finding.outcome == DEAD_WEIGHT:
                    spare[component] = finding
        # Harmful text goes first and raises the bar, so that its gain cannot hide another's loss.
        harmful = [each for each in spare if spare[each].is_harmful]
        for component in sorted(harmful, key=lambda each: spare[each].contribution or 0):
            self._admit((component,))
        self._admit(tuple(each for each in spare if not spare[each].is_harmful))
        for component in self._components:
            if component not in self.findings:
                self._settle_part(component)
        self._reconsider()

    def _admit(self, group: Removed) -> None:
        """Halves a group that fails, so that one needed duplicate among many costs few comparisons."""
        if not group:
            return
        finding = self._scale.together(self._confirmed + group)
        if finding.outcome == DEAD_WEIGHT:
            self._confirmed += group
        elif len(group) > 1:
            self._admit(group[: len(group) // 2])
            self._admit(group[len(group) // 2 :])
        else:
            is_needed = finding.outcome == NEEDED
            rest = "but not with the other removals" if is_needed else "but was not settled with the others"
            explanation = f"It could go alone, {rest}. {finding.explanation}"
            self._note(group[0], replace(finding, explanation=explanation, was_covered=is_needed))

    def _settle_part(self, component: Component) -> None:
        """It was passed over because what holds it could go alone. That may since have proved needed."""
        if whole := next((each for each in self._confirmed if each.holds(component)), None):
            explanation = f"It goes with its {whole.kind}."
            self._note(component, replace(self.findings[whole], explanation=explanation, goes_with=whole))
            return
        self._note(component, finding := self._scale.together((*self._confirmed, component)))
        if finding.outcome == DEAD_WEIGHT:
            self._confirmed += (component,)

    def _reconsider(self) -> None:
        """Tries the doubtful ones as a group, then without the costliest, and so on. The bar is the same."""
        doubtful = [
            component
            for component, finding in self.findings.items()
            if finding.is_doubtful
            and not any(component.holds(each) for each in self.findings if each != component)
        ]
        doubtful.sort(key=lambda component: self.findings[component].contribution or 0)
        for count in range(len(doubtful), 0, -1):
            group = tuple(doubtful[:count])
            finding = self._scale.together(self._confirmed + group)
            if finding.outcome == DEAD_WEIGHT:
                self._confirmed += group
                for component in group:
                    alone = self.findings[component]
                    explanation = f"Alone it costs a little, but not with the others. {finding.explanation}"
                    spare = replace(
                        alone, outcome=DEAD_WEIGHT, explanation=explanation, experiment=finding.experiment
                    )
                    self._note(component, spare)
                return

    def _note(self, component: Component, finding: Finding) -> None:
        self.findings[component] = finding
        self._report(component, finding)
