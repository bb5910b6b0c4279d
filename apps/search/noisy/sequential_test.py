"""A sequential test of one candidate against the reference, which picks its own next trials."""

import math
from dataclasses import dataclass

import numpy as np

from apps.search.backend import NodeCase, Suite
from apps.search.intervals import Z
from apps.search.node import Node
from apps.search.noisy.evidence import Evidence
from apps.search.noisy.hypotheses import Hypotheses, Posterior
from apps.search.noisy.model import Array

ROUND = 8  # trials between two looks at the evidence


@dataclass(frozen=True)
class Question:
    """Is the mean gain above `bound`? The error rates set Wald's two thresholds."""

    bound: float
    false_yes: float
    false_no: float

    def answer(self, factor: float, eased: float = 0) -> bool | None:
        """As `eased` goes from 0 to 1, the threshold for yes comes down to even odds."""
        if factor >= ((1 - self.false_no) / self.false_yes) ** (1 - eased):
            return True
        return False if factor <= self.false_no / (1 - self.false_yes) else None


class SequentialTest:
    def __init__(self, evidence: Evidence, suite: Suite, node: Node, hypotheses: Hypotheses) -> None:
        self.node, self._evidence, self._cases, self._hypotheses = node, evidence, suite.search, hypotheses
        self._unmeasured = Posterior(hypotheses, evidence.model.fit(evidence.belief(), evidence.tally(None)))
        self._prior_odds: dict[float, float] = {}
        gains = self._unmeasured.gain
        self._typical_gain = float(np.median(gains[gains > 0])) if gains.max() > 0 else math.inf
        self.spent = node.trials
        self.look()

    def look(self) -> None:
        evidence = self._evidence
        self.fit = evidence.model.fit(evidence.belief(), evidence.tally(self.node))
        self.posterior = Posterior(self._hypotheses, self.fit)

    def prior(self, bound: float) -> float:
        return self._unmeasured.chance_above(bound)

    def factor(self, bound: float) -> float:
        """The Bayes factor: how much likelier the trials are if the gain is above the bound than if not."""
        if bound not in self._prior_odds:
            self._prior_odds[bound] = self._odds(self._unmeasured, bound)
        return self._odds(self.posterior, bound) / self._prior_odds[bound]

    def margin_of_error(self) -> float:
        """At 95%. The hypotheses come in a few sizes only, so it is never less than the trials alone give."""
        noise = float(
            self._evidence.model.variance(np.array(self.posterior.scores()).mean(keepdims=True)).mean()
        )
        sampling = math.sqrt(noise / self.node.trials + noise / self._evidence.reference.trials)
        return Z * max(self.posterior.spread(), sampling)

    def next_trials(self, bound: float, control: float) -> list[NodeCase]:
        """The trials whose expected scores differ most between yes and no, for their noise.

        `control` is the reference's fewest trials for each of the candidate's. With 0 it gets none.
        """
        posterior, (yes, no) = self.posterior, self._sides(self.posterior, bound)
        contrast, sides = yes / yes.sum() - no / no.sum(), []
        for means, worth in (
            (posterior.before + posterior.change, 1),
            (posterior.before, bool(control)),
        ):
            sides.append(
                worth * (means @ contrast) ** 2 / self._evidence.model.variance(means @ posterior.chances)
            )
        worths, count = np.concatenate(sides), len(self._cases)
        # Processors differ in the last digits, which must not break ties, or a seed would not repeat a run.
        worths = np.round(worths / (worths.max() or 1), 9)
        ranked = np.argsort(-worths, kind="stable")[: max(ROUND, count // 10, self.spent // 3)]
        chosen = [index for index in ranked.tolist() if worths[index] >= worths[ranked[0]] / 10]
        reference = self._evidence.reference
        own = [self._cases[index] for index in chosen if index < count]
        theirs = [self._cases[index - count] for index in chosen if index >= count]
        # Its children alone cannot tell "the reference is worse than it looked" from "they all do harm".
        least_tried = sorted(
            set(own) - set(theirs), key=lambda case: (len(reference.scores.get(case, ())), case)
        )
        theirs += least_tried[: max(0, round(len(own) * control) - len(theirs))]
        return [(self.node, case) for case in own] + [(reference, case) for case in theirs if control]

    def _sides(self, posterior: Posterior, bound: float) -> tuple[Array, Array]:
        """Each hypothesis's weight in the mixture for yes, and in that for no."""
        above, expected = posterior.above(bound), self._unmeasured.gain
        yes, no = posterior.chances * above, posterior.chances * (1 - above)
        if bound > 0:
            # A small gain is slow to tell from none, and cheap to miss.
            yes *= np.clip(expected, bound, self._typical_gain)
        elif bound < 0:
            # The more has been let through at parity, the likelier that a loss is only just too large.
            no *= (bound / np.minimum(expected, bound)) ** min(
                4, self._evidence.parity_keeps + (not self.node.undoes)
            )
        return yes + 1e-200, no + 1e-200

    def _odds(self, posterior: Posterior, bound: float) -> float:
        yes, no = self._sides(posterior, bound)
        return float(yes.sum() / no.sum())
