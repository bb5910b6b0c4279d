"""All that a run's trials say about the candidate to beat."""

from collections.abc import Sequence

import numpy as np

from apps.search.acceptance import margin_of
from apps.search.backend import Backend
from apps.search.node import Node
from apps.search.noisy.continuous import Continuous
from apps.search.noisy.hypotheses import Hypotheses, Posterior, about_an_edit
from apps.search.noisy.model import Array, Belief, Model, Tally
from apps.search.noisy.pass_fail import PassFail

POOLING = 6  # a case's own noise counts fully once it has many more repeats than this
PRIOR_EDITS = 8  # the run's own record outweighs the prior after this many edits


class Evidence:
    """Most edits leave most cases alone, so their trials also measure the candidate that they came from.

    That candidate, the reference, is the last one kept for a gain. One kept at parity never takes its place,
    which is why small losses cannot add up.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend, self._cases = backend, backend.suite.search
        self._tallies: dict[Node, tuple[int, Array]] = {}
        self.is_pass_fail = all(node.is_pass_fail for node in backend.nodes)
        self.margin, cases = margin_of(backend), len(self._cases)
        # The trials after which a test for a gain is given up: a dozen of each case, within reason.
        self.longest = max(min(12 * cases, 300), 2 * cases, 24 if self.is_pass_fail else 12)
        self._repeats = np.zeros((2, len(self._cases)))  # of settled nodes: freedom, and squared deviations
        self.reference = backend.nodes[0]
        self.model = self._model(backend.nodes)
        self._inherited: Belief | None = None
        self._borrowed = self.model.blank()
        self._hypotheses = about_an_edit(self.model, len(self._cases), self.margin)
        self._record = self._hypotheses.prior * PRIOR_EDITS
        self.parity_keeps = 0  # since the reference
        self._earlier: dict[Node, Belief] = {}  # for each gain, about the reference that it replaced
        self._later: dict[Node, Tally] = {}  # and its children's trials, where they left a case alone
        self._hindsight: dict[Node, Posterior] = {}
        for node in backend.nodes[1:]:
            if node.status in ("keep", "discard") and node.scores:
                self.absorb(node)

    @property
    def hypotheses(self) -> Hypotheses:
        return Hypotheses(self._record / self._record.sum(), self._hypotheses.weights)

    def refresh(self, open_nodes: Sequence[Node]) -> None:
        """Takes in the latest repeats, which tell how much noise there is."""
        if not self.is_pass_fail:
            self.model = self._model([self.reference, *open_nodes])

    def belief(self) -> Belief:
        model, tally = self.model, self.tally(self.reference)
        prior = model.start(tally, self._borrowed) if self._inherited is None else self._inherited
        return model.join(model.join(prior, self._borrowed), model.observed(tally))

    def absorb(self, node: Node) -> None:
        model, belief, tally = self.model, self.belief(), self.tally(node)
        posterior = Posterior(self.hypotheses, model.fit(belief, tally))
        weights = posterior.from_other_cases()
        self._hindsight.pop(self.reference, None)
        if node.is_proposal:
            self._record = self._record + posterior.chances
        if node.status == "keep" and not node.at_parity:
            self._repeats += self._deviations(self.reference)
            self._earlier[node], self._later[node] = belief, self.tally(None)
            self.reference, self._borrowed, self.parity_keeps = node, model.blank(), 0
            self._inherited = model.inherited(belief, tally, weights)
        else:
            self._repeats += self._deviations(node)
            if not self.parity_keeps:  # or a slow decline would drag the reference down with it
                self._borrowed = model.join(self._borrowed, model.lent(belief, tally, weights))
                if self.reference in self._later:
                    self._later[self.reference] = self._later[self.reference].plus(
                        tally, posterior.effects()[:, 0]
                    )
            self.parity_keeps += node.status == "keep"

    def hindsight(self, kept: Node) -> Posterior | None:
        """What a change that was kept for a gain did, by all the trials since. They far outnumber its own."""
        if kept in self._earlier and kept not in self._hindsight:
            tally = self._later[kept].plus(self.tally(kept), np.ones(1))
            self._hindsight[kept] = Posterior(self.hypotheses, self.model.fit(self._earlier[kept], tally))
        return self._hindsight.get(kept)

    def tally(self, node: Node | None) -> Tally:
        if node is None:
            return Tally(np.zeros(len(self._cases)), np.zeros(len(self._cases)))
        count, total = self._sums(node)
        if self._backend.suite.direction.minimize:
            total = count - total if self.is_pass_fail else -total
        return Tally(count, total)

    def as_score(self, mean: float) -> float:
        """Back from "higher is better" to the evaluator's own scale."""
        if not self._backend.suite.direction.minimize:
            return mean
        return 1 - mean if self.is_pass_fail else -mean

    def _sums(self, node: Node) -> Array:
        trials = node.trials
        if self._tallies.get(node, (None,))[0] != trials:
            scores = [node.scores.get(case, ()) for case in self._cases]
            self._tallies[node] = trials, np.array([[*map(len, scores)], [*map(sum, scores)]], dtype=float)
        return self._tallies[node][1]

    def _deviations(self, node: Node) -> Array:
        found = np.zeros((2, len(self._cases)))
        for index, case in enumerate(self._cases if not self.is_pass_fail else ()):
            if len(scores := node.scores.get(case, ())) > 1:
                mean = sum(scores) / len(scores)
                found[:, index] = len(scores) - 1, sum((score - mean) ** 2 for score in scores)
        return found

    def _model(self, open_nodes: list[Node]) -> Model:
        if self.is_pass_fail:
            return PassFail(len(self._cases))
        freedom, squares = self._repeats + sum(map(self._deviations, open_nodes))
        count, total = self._sums(self.reference)
        # Until a repeat differs, the noise is guessed. After that, the floor only covers rounding.
        share = 1e-12 if squares.sum() > 1e-24 * (total @ total) else 1e-4
        least = max((share * (np.abs(total).sum() / count.sum() or 1)) ** 2, 1e-200)
        # Less two, as in the variance of Student's t: a few repeats may well understate the noise.
        pooled = max(squares.sum() / max(freedom.sum() - 2, 1), least)
        return Continuous((squares + POOLING * pooled) / (freedom + POOLING))
