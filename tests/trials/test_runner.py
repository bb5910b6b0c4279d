import math

import pytest

from apps.core.errors import OutageError
from apps.experiments.kinds import RunKind
from apps.jobs.context import Stopped
from apps.sandbox import bubblewrap
from apps.search.backend import BudgetSpentError
from apps.trials.batching import call_size, is_worth_sharing
from apps.trials.models import Trial
from apps.trials.types import BatchResult, TrialResult
from tests.model_server import model_server
from tests.needs import missing
from tests.projects import SKILL, word_cases
from tests.trials.rig import rigged

PRICED = "extras = lambda case: {'cost_usd': 0.1}"


@pytest.fixture
def isolated():
    if obstacle := bubblewrap.obstacle():
        missing(obstacle)
    return {"sandbox": "bubblewrap"}


def test_repeats_are_separate_calls_with_new_seeds_and_are_never_paid_twice(build):
    project = build(custom="assert len({case['id'] for case in cases}) == len(cases)")
    with rigged(project.start()) as rig:
        rig.measure(repeats=2)
        assert rig.run.trials.count() == 8
    with rigged(rig.run) as rig:
        crashes = rig.measure(repeats=3)

    assert (sum(map(len, rig.scores().values())), crashes) == (12, {})
    assert len({trial["seed"] for trial in project.spied("trials")}) == rig.run.trials_spent == 12


def test_one_commits_crash_leaves_the_others_measured(build):
    with rigged(build(custom="assert 'broken' not in skill", evaluator={"batch_size": 2}).start()) as rig:
        broken, sound = rig.candidate("broken"), rig.candidate("w1")
        crashes = rig.measure(broken, sound)

    assert list(crashes) == [broken.commit]
    assert (len(rig.scores(broken)), len(rig.scores(sound))) == (0, 4)
    assert rig.run.trials_spent == 2 + 4


def test_a_round_that_does_not_fit_with_its_reserve_spends_nothing(build):
    with rigged(build(budget={"trials": 10}).start()) as rig:
        with pytest.raises(BudgetSpentError):
            rig.measure(reserve=7)
        rig.measure(reserve=6)

        budget = rig.backend.budget
        assert (rig.run.trials_spent, budget.trials_left(), budget.share_spent()) == (4, 6, 0.4)


def test_dollars_are_counted_in_trials_at_the_prices_seen(build):
    with rigged(build(custom=PRICED, budget={"usd": 2, "trials": 1000}).start()) as rig:
        rig.measure(rig.candidate("w1"))
        budget = rig.backend.budget
        budget.charge(0.3)

        assert [budget.trials_left(), budget.trials_per_proposal(1), budget.share_spent()] == pytest.approx(
            [13, 3, 0.35]
        )


def test_without_a_budget_there_is_no_end(build):
    with rigged(build().start()) as rig:
        budget = rig.backend.budget
        assert (budget.trials_left(), budget.trials_per_proposal(0), budget.share_spent()) == (math.inf, 0, 0)


@pytest.mark.parametrize(("cause", "counted"), [(OutageError("No credit."), 1), (Stopped(), 4)])
def test_a_call_that_is_cut_short_keeps_its_finished_trials_and_their_cost(
    build, monkeypatch, cause, counted
):
    def cut_short(requests):
        finished = [TrialResult(requests[0].case.id, 1, cost_usd=0.25)]
        if isinstance(cause, OutageError):
            return BatchResult(finished, outage=str(cause))
        rig.backend.job.signal_stop()
        return BatchResult(finished, interrupted=True)

    project = build()
    with rigged(project.start()) as rig:
        with monkeypatch.context() as patched:
            patched.setattr(rig.backend.trials.evaluator_of(rig.candidate().commit), "run", cut_short)
            with pytest.raises(type(cause)):
                rig.measure()
        rig.backend.job.answer_stop()
        assert (rig.run.trials_spent, rig.run.cost_usd) == (counted, 0.25)
        rig.measure()

    assert [trial["id"] for trial in project.spied("trials")] == ["c1", "c2", "c3"]


@pytest.mark.parametrize(
    ("noisy", "purpose", "paid"),
    [
        (False, "search", 4),
        (False, "final", 4),
        (False, "probe", 8),
        (True, "search", 8),
        (None, "search", 8),
    ],
)
def test_only_a_repeatable_evaluator_is_spared_the_same_content(build, noisy, purpose, paid):
    project = build(custom=PRICED)
    with rigged(project.start(), noisy=noisy) as rig:
        rig.measure()
        twin = rig.candidate(SKILL)
        rig.measure(twin, purpose=purpose)

    assert [*rig.scores(twin, purpose).values()] == [[1], [0], [0], [0]]
    assert (rig.run.trials_spent, len(project.spied("trials"))) == (paid, paid)
    assert (rig.run.cost_usd, Trial.objects.filter(cached=True).count()) == (paid / 10, 8 - paid)


def paid_for(project, **options):
    with rigged(project.start(**options), noisy=False) as rig:
        rig.measure()
    return rig.run.trials_spent


def test_a_hermetic_evaluators_results_serve_later_runs_until_something_changes(build, isolated):
    project = build(**isolated)
    assert [paid_for(project), paid_for(project), paid_for(project, kind=RunKind.EVALUATION)] == [4, 0, 4]

    project.write({"evals/cases.jsonl": project.read("evals/cases.jsonl").replace("w3", "w0")})
    project.configure(goal="Another", budget={"trials": 50})
    assert paid_for(project) == 1

    project.configure(evaluator={**project.start().config["evaluator"], "timeout": 500})
    assert paid_for(project) == 4


@pytest.mark.parametrize("opening", [{"network": True}, {"env": ["TZ"]}, {"sandbox": "worktree"}])
def test_an_evaluator_that_can_see_the_world_is_asked_again_in_each_run(build, isolated, opening):
    project = build(cases=word_cases(1), **{**isolated, **opening})

    assert [paid_for(project), paid_for(project)] == [1, 1]


def test_a_cached_suite_keeps_its_other_metrics(build):
    command = ["sh", "-c", "echo METRIC speed=2; echo METRIC size=7"]
    project = build(evaluator={"command": command, "metric": "speed"})
    project.configure(cases=None)
    with rigged(project.start(), noisy=False) as rig:
        rig.measure()
        rig.measure(twin := rig.candidate(SKILL))

    assert (rig.run.trials_spent, rig.run.trials.get(commit=twin.commit).metrics) == (
        1,
        {"speed": 2, "size": 7},
    )


@pytest.mark.parametrize(
    ("trials", "slots", "seconds", "size"),
    [(30, 1, 1, 20), (32, 16, 1, 2), (32, 16, None, 2), (400, 16, 1, 13), (30, 4, 0.02, 13)],
)
def test_slow_trials_are_shared_evenly_and_quick_ones_stay_together(trials, slots, seconds, size):
    assert call_size(trials, 20, slots, seconds) == size
    assert not is_worth_sharing(30, 0.002)


def test_answers_stay_charged_when_the_judge_has_an_outage(build):
    def reply(request):
        if request["model"] == "gpt-4o":
            return 429, {"error": {"type": "insufficient_quota", "message": "No credit."}}
        return "An answer"

    cases = [{"id": "a", "input": "Ask", "expectations": ["It answers"]}]
    with model_server(reply) as server:
        subject = {"model": "openai:gpt-4o-mini", "base_url": server.base_url, "outage_minutes": 0}
        project = build(cases=cases, judge={**subject, "model": "openai:gpt-4o"})
        project.configure(evaluator={**subject, "instructions": "SKILL.md"})
        run = project.run()

    assert (run.state, run.trials.count()) == ("paused", 0)
    assert run.cost_usd > 0
