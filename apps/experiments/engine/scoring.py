"""Gives nodes their scores: it numbers each repeat of a case, has it made, and reads stored ones back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from apps.core.text import counted
from apps.experiments.engine.bench import Bench
from apps.experiments.engine.meter import Meter
from apps.experiments.models import Experiment
from apps.experiments.records import scores_of
from apps.search.backend import Node, Order, Purpose
from apps.trials import trial as trials

FLAKY = "The evaluator crashes now and then. Those calls were made again, and no score includes them."
MOST_NAMED_COMMITS = 100  # in one query


class Scorer:
    def __init__(self, bench: Bench, rows: Mapping[Node, Experiment]) -> None:
        self._bench, self._rows = bench, rows
        self._cases = {case.id: case for case in (*bench.search, *bench.holdout)}
        self._turns: dict[tuple[Node, str, str], set[int]] = defaultdict(set)
        # A trial that is asked for again takes another turn, so that its seed is new.
        self._crashed_turns: dict[tuple[Node, str, str], set[int]] = defaultdict(set)
        self._crashes: dict[Node, str] = {}
        self._load(list(rows))

    def measure(
        self, meter: Meter, orders: Sequence[Order], purpose: Purpose, reserve: int
    ) -> Mapping[Node, str]:
        placed = [(node, self._place(node, case, purpose)) for node, case in orders]
        nodes = list(dict.fromkeys(node for node, _ in orders))
        try:
            doing = self._doing(nodes, purpose)
            outcome = meter.run([order for _, order in placed], purpose, doing=doing, reserve=reserve)
        except BaseException:
            self._load(nodes)  # some of the trials may have been made
            raise
        if outcome.crashes:
            self._load(nodes)
            for node, order in placed:
                self._crashed_turns[node, purpose, order.case.id].add(order.turn)
        else:
            for node, order in placed:
                score = outcome.results[order.key].score
                node.scores_for(purpose).setdefault(order.case.id, []).append(score)
        crashes = {node: cause for node in nodes if (cause := outcome.crashes.get(self._rows[node].commit))}
        for node in nodes:
            if (cause := self._crashes.pop(node, None)) and node not in crashes:
                self._bench.warn(FLAKY, cause)
        self._crashes |= crashes
        return crashes

    def _place(self, node: Node, case: str, purpose: Purpose) -> trials.Order:
        turns, crashed = self._turns[node, purpose, case], self._crashed_turns[node, purpose, case]
        turns.add(turn := next(each for each in count() if each not in turns and each not in crashed))
        return trials.Order(self._rows[node], self._cases[case], turn)

    def _load(self, nodes: Sequence[Node]) -> None:
        own = {self._rows[node].commit: node for node in reversed(nodes) if node.is_changed}
        for key in [key for key in self._turns if key[0] in nodes]:
            del self._turns[key]
        for node in nodes:
            node.scores, node.final = {}, {}
        commits = own if len(own) < MOST_NAMED_COMMITS else None
        for commit, purpose, case, turn, score in scores_of(self._bench.run, commits):
            if (owner := own.get(commit)) and case in self._cases:
                self._turns[owner, purpose, case].add(turn)
                owner.scores_for(purpose).setdefault(case, []).append(score)

    def _doing(self, nodes: Sequence[Node], purpose: Purpose) -> str:
        if purpose != Purpose.SEARCH:
            return "Checking for noise" if purpose == Purpose.PROBE else "Making the last comparison"
        open_rows = [self._rows[node] for node in nodes if node.parent and node.status == "measuring"]
        if len(open_rows) == 1:
            return f"{open_rows[0]}: {open_rows[0].description}"
        return f"Measuring {counted(len(open_rows), 'draft') if open_rows else nodes[0].name}"
