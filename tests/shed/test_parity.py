"""The protocol and its test of parity, on an evaluator in memory."""

from collections import Counter

import pytest

from apps.experiments.rules.exercise import Ground
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, Ablation, RemovalEffect
from apps.shed.rules.components import Component
from tests.shed.coins import Coins


def answers(before, after, room=float("inf")):
    tosses = [Coins(before, after, seed) for seed in range(40)]
    found = Counter(coins.outcome(room) for coins in tosses)
    assert all(coins.trials_spent <= room for coins in tosses)
    return found


def test_text_that_does_nothing_can_go():
    assert answers([0.9] * 20, [0.9] * 20)["dead_weight"] >= 38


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
            return RemovalEffect(NEEDED, "", 0.1 if component == rule else 0.02, is_doubtful=True)

        def together(self, removed):
            return RemovalEffect(DEAD_WEIGHT if set(removed) == set(fillers) else NEEDED, "")

    ablation = Ablation(components, Touchy(), lambda *_: Ground.DUPLICATE, lambda *_: None)
    ablation.run()
    assert [each.outcome for each in ablation.findings.values()] == [NEEDED, DEAD_WEIGHT, DEAD_WEIGHT]
