"""The protocol and its test of parity, on an evaluator in memory."""

import random
from collections import Counter

import pytest

from apps.experiments.search.lab import Node, Suite
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, Ablation, Finding
from apps.shed.rules.components import Component
from apps.shed.rules.parity import weigh


class Coins:
    """Each side passes each case with its own chance."""

    noisy = True

    def __init__(self, before, after, seed):
        self.suite, self.trials_spent = Suite([str(case) for case in range(len(before))]), 0
        self.nodes = [baseline := Node(0, None, 2), Node(1, baseline, 1)]
        self._chances, self._random = dict(zip(self.nodes, (before, after), strict=True)), random.Random(seed)

    def measure(self, orders, purpose):
        for node, case in orders:
            node.scores.setdefault(case, []).append(
                int(self._random.random() < self._chances[node][int(case)])
            )
        self.trials_spent += len(orders)
        return {}


def answers(before, after, room=float("inf"), seeds=40):
    labs = [Coins(before, after, seed) for seed in range(seeds)]
    decisions = [weigh(lab, *lab.nodes, room) for lab in labs]
    assert all(lab.trials_spent <= room for lab in labs)
    return Counter("goes" if each.keep else "needed" if each.is_clear else "untested" for each in decisions)


def test_text_that_does_nothing_can_go():
    assert answers([0.9] * 20, [0.9] * 20)["goes"] >= 38


@pytest.mark.parametrize(("before", "after"), [([0.9] * 20, [0.75] * 20), ([0.9] * 4, [0.1, 0.9, 0.9, 0.9])])
def test_a_loss_on_many_cases_or_on_one_of_few_is_needed(before, after):
    assert answers(before, after)["needed"] >= 39


def test_too_few_trials_or_a_score_at_the_floor_settles_nothing():
    assert answers([0.5] * 20, [0.45] * 20, room=100)["untested"] >= 34
    assert answers([0.01] * 20, [0.01] * 20)["untested"] >= 38


def test_what_a_touchy_model_only_seems_to_need_is_tried_again_together():
    rule, *fillers = components = [Component(name) for name in ("rule", "one", "two")]

    class Touchy:
        def alone(self, component):
            return Finding(NEEDED, "", 0.1 if component == rule else 0.02, is_doubtful=True)

        def together(self, removed):
            return Finding(DEAD_WEIGHT if set(removed) == set(fillers) else NEEDED, "")

    ablation = Ablation(components, Touchy(), lambda *_: None)
    ablation.run()
    assert [each.outcome for each in ablation.findings.values()] == [NEEDED, DEAD_WEIGHT, DEAD_WEIGHT]
