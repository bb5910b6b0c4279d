"""Evaluators that crash now and then, drift, sit far from zero or give few distinct scores."""

from statistics import fmean

import pytest

from apps.experiments.forecast import forecast
from apps.search.backend import Step
from apps.search.comparison import Criteria, Outcome, compare
from apps.search.loop import Search, Strategy
from apps.search.scores import Direction, Measured
from apps.trials.models import cases_of
from benchmarks.arena.simulation import SimulatedBackend, search
from benchmarks.arena.worlds import RuleWorld
from tests.projects import word_cases
from tests.search.test_method import Script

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
    assert found.backend.nodes[1].score == pytest.approx(1e9 + 500, abs=20)


@pytest.mark.parametrize("after", [0.0, -90.0])
def test_a_few_trials_that_agree_by_chance_prove_nothing(after):
    sides = Measured({"a": [0.0], "b": [0.0]}, 10), Measured({"a": [after], "b": [after]}, 5)

    found = compare(*sides, Criteria(Direction(minimize=True), noisy=True, margin=1, noise=2500))

    assert found.outcome is Outcome.UNCLEAR
    assert found.interval[0] < 0 < found.interval[1]


def test_the_interval_of_a_pass_rate_stays_within_what_is_possible():
    sides = Measured({"a": [0, 0], "b": [1, 1]}, 1), Measured({"a": [1, 1], "b": [1, 0]}, 1)

    assert compare(*sides, Criteria(Direction(), noisy=True)).interval == (-1, 1)


def test_one_lucky_pass_on_a_tiny_suite_is_not_taken_for_a_steady_gain():
    world = RuleWorld(cases=1, classes=1, base=(0.3,), helpful=0, harmful=0)

    assert fmean(search(world, 24, seed).verdict.word == "improved" for seed in range(100)) <= 0.03


@pytest.mark.parametrize(("effect", "trials"), [(-0.7, range(97)), (0.7, range(97)), (0, range(200, 2000))])
def test_a_deletion_is_compared_at_length_only_while_parity_is_in_question(effect, trials):
    def rates(words, _):
        return 0.5 + effect * ("a" not in words)

    backend = SimulatedBackend(
        Script(cases=6, noise=0.3, opening="a\nb\n", words=("-a",), rates=rates), 2000, 1
    )
    loop = Search(backend, Strategy())
    loop.measure_baseline()
    loop.learn_noise()
    backend.propose([Step(backend.best)], str)

    verdict = loop.compare(backend.nodes[1])

    assert backend.trials_spent in trials
    assert (verdict.is_worse, verdict.word == "improved") == (effect < 0, effect > 0)


def test_the_forecast_of_a_noisy_run_counts_the_repeats_of_its_last_comparison(build):
    project = build(["add('w9')"], cases=word_cases(8), holdout=0.5, evaluator={"noisy": True})
    run = project.start()

    likely = forecast(run.repository, "", run.settings, cases_of(run), run.base_commit, run.kind)

    assert likely.trials > 2 * 4 * 12


def test_a_budget_too_small_for_the_baseline_is_named_as_the_cause(build):
    assert "the budget does not cover" in build(budget={"trials": 1}).run().explanation
