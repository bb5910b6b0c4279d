"""Evaluators that crash now and then, drift, sit far from zero or give few distinct scores."""

from statistics import fmean

import pytest

from apps.experiments.rules.accept import Measured
from apps.experiments.rules.results import Direction
from apps.experiments.rules.verdict import judge
from benchmarks.arena.simulation import search
from benchmarks.arena.worlds import RuleWorld
from tests.experiments.projects import word_cases
from tests.experiments.search.test_method import Script

# Scores are noisy, and `w9` is worth 10. Each call is counted, so that a test can single some out.
COUNTING = """\
import random
with open({count!r}, "a") as count:
    count.write("x")
    call = count.tell()
if {crashes}:
    sys.exit("rate limited")
score = lambda case: 10 * ("w9" in skill) + random.Random(case["seed"]).random()
"""


def flaky_project(build, tmp_path, crashes):
    custom = COUNTING.format(count=str(tmp_path / "count"), crashes=crashes)
    project = build(["add('w9')"], cases=word_cases(8), custom=custom, holdout=0.5, evaluator={"noisy": True})
    project.configure(budget={"experiments": 1, "trials": 70})
    return project


def test_a_crash_now_and_then_costs_neither_the_run_nor_its_verdict(build, tmp_path):
    project = flaky_project(build, tmp_path, "call in (2, 8, 9)")

    run = project.run()

    assert (run.verdict, run.error, project.statuses) == ("improved", "", ["baseline", "keep"])
    assert sum("now and then" in each and "rate limited" in each for each in run.warnings) == 1
    seeds = [trial["seed"] for trial in project.spied("trials")]
    assert len(set(seeds)) == len(seeds) == run.trials_spent <= 70


def test_an_evaluator_that_goes_on_crashing_ends_the_run(build, tmp_path):
    run = flaky_project(build, tmp_path, "call > 1").run()

    assert (run.stopped, (tmp_path / "count").read_text()) == ("failing", "xxxx")
    assert "rate limited" in run.error


def test_the_sides_of_the_last_comparison_take_turns(build, tmp_path):
    project = flaky_project(build, tmp_path, "False")

    run = project.run()

    last = project.spied("trials")[-run.trials.filter(purpose="final").count() :]
    assert ["w9" in trial["skill"] for trial in last[::4]][:4] == [False, True, False, True]


def test_a_gain_is_found_on_a_metric_far_from_zero():
    world = Script(cases=1, noise=5, words=("a",), rates=lambda words, _: 1e9 + 500 * ("a" in words))

    found = search(world, 30, 1)

    assert found.verdict.word == "improved"
    assert found.lab.nodes[1].score == pytest.approx(1e9 + 500, abs=20)


@pytest.mark.parametrize("after", [0.0, -90.0])
def test_a_few_trials_that_agree_by_chance_prove_nothing(after):
    sides = Measured({"a": [0.0], "b": [0.0]}, 10), Measured({"a": [after], "b": [after]}, 5)

    verdict = judge(*sides, Direction(minimize=True), noisy=True, required=(), on="", margin=1, noise=2500)

    assert verdict.word == "unconfirmed"
    assert verdict.interval[0] < 0 < verdict.interval[1]


def test_the_interval_of_a_pass_rate_stays_within_what_is_possible():
    sides = Measured({"a": [0, 0], "b": [1, 1]}, 1), Measured({"a": [1, 1], "b": [1, 0]}, 1)

    assert judge(*sides, Direction(), noisy=True, required=(), on="").interval == (-1, 1)


def test_one_lucky_pass_on_a_tiny_suite_is_not_taken_for_a_steady_gain():
    world = RuleWorld(cases=1, classes=1, base=(0.3,), helpful=0, harmful=0)

    assert fmean(search(world, 24, seed).verdict.word == "improved" for seed in range(150)) <= 0.03
