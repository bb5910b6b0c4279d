"""A noisy evaluator in memory, for the test of whether a removal loses anything."""

import random
from collections.abc import Mapping, Sequence
from typing import cast

from apps.search.backend import Backend, NodeCase, Suite
from apps.search.node import Node, Purpose
from apps.search.removal import weigh
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, UNTESTED


class Coins:
    """Each side passes each case with its own chance."""

    noisy = True

    def __init__(self, before: Sequence[float], after: Sequence[float], seed: int) -> None:
        self.suite = Suite([str(case) for case in range(len(before))], is_shed=True)
        self.trials_spent = 0
        self.nodes = [baseline := Node(0, None, 2), Node(1, baseline, 1)]
        self._chances, self._random = dict(zip(self.nodes, (before, after), strict=True)), random.Random(seed)

    def measure(self, wanted: Sequence[NodeCase], purpose: Purpose) -> Mapping[Node, str]:
        for node, case in wanted:
            passed = self._random.random() < self._chances[node][int(case)]
            node.scores.setdefault(case, []).append(int(passed))
        self.trials_spent += len(wanted)
        return {}

    def outcome(self, room: float = float("inf")) -> str:
        decision = weigh(cast(Backend, self), self.nodes[0], self.nodes[1], room)
        return DEAD_WEIGHT if decision.keep else NEEDED if decision.is_clear else UNTESTED
