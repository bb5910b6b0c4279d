"""The plain rule that keeps or discards a candidate, where every trial can be believed."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from apps.core.numbers import format_change, format_score
from apps.experiments.rules.results import Direction, Result, Results, mean_score


@dataclass(frozen=True)
class Measured:
    scores: Mapping[str, Sequence[float]]  # of every trial, by case id
    size: int  # bytes in the editable surface

    @cached_property
    def results(self) -> Results:
        return {case: Result(case, statistics.fmean(scores)) for case, scores in self.scores.items()}

    @property
    def score(self) -> float:
        return mean_score(self.results)


@dataclass(frozen=True)
class Decision:
    keep: bool
    explanation: str
    at_parity: bool = False
    before: float | None = None  # the two estimates that were compared
    score: float | None = None
    interval: tuple[float, float] | None = None  # of their difference, under noise
    is_clear: bool = True  # False when the trials ran out before the answer came
    crashed: bool = False


@dataclass(frozen=True)
class BetterOrSimpler:
    direction: Direction
    required: Collection[str] = ()

    def criteria(self, parent: Measured, size: int) -> str:
        """What a candidate of this size must achieve, stated before it is measured."""
        may_tie = size < parent.size and not self.direction.at_floor(parent.results)
        bounds = ("at most", "below") if self.direction.minimize else ("at least", "above")
        text = f"A score {bounds[0] if may_tie else bounds[1]} {format_score(parent.score)}"
        return text + (", with no required case worse." if self.required else ".")

    def decide(self, parent: Measured, candidate: Measured) -> Decision:
        before, after = format_change(parent.score, candidate.score)
        gain = self.direction.gain(parent.score, candidate.score)
        worsened = self.direction.worsened(parent.results, candidate.results)
        if dropped := [case for case in worsened if case in self.required]:
            names = ", ".join(dropped[:5])
            return Decision(
                False, f"The score went from {before} to {after}, but a required case dropped: {names}."
            )
        if gain:
            return Decision(
                gain > 0, f"The score {'improved' if gain > 0 else 'worsened'} from {before} to {after}."
            )
        if candidate.size >= parent.size:
            return Decision(False, f"The score stayed at {after}, and the editable text is no smaller.")
        if self.direction.at_floor(candidate.results):
            return Decision(False, "Every case fails with and without this change, so parity shows nothing.")
        saved = parent.size - candidate.size
        return Decision(
            True, f"The score held at {after} with {saved:,} bytes less editable text.", at_parity=True
        )
