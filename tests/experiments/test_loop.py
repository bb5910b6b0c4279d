import json

from apps.experiments.kinds import RunKind
from apps.trials.diagnosis import CLASSES
from tests.projects import SKILL, word_cases

DROP_FILLER = "swap('This line is filler.\\n', '')"


def test_better_and_simpler_changes_are_kept_and_the_rest_discarded(build):
    project = build(["add('w1')", "add('nothing')", "swap('w0', 'xx')", DROP_FILLER])
    start = project.head
    project.write({"notes.txt": "my uncommitted work\n"})

    run = project.run()

    assert [
        (row["status"], row["metric_before"], row["metric_after"], row["delta"]) for row in project.ledger
    ] == [
        ("baseline", "--", "0.25", "--"),
        ("keep", "0.25", "0.50", "+0.25"),
        ("discard", "0.50", "0.50", "+0.00"),
        ("discard", "0.50", "0.25", "-0.25"),
        ("keep", "0.50", "0.50", "+0.00"),
    ]
    assert [row["description"] for row in project.ledger[1:]] == ["Step 1", "Step 2", "Step 3", "Step 4"]
    assert project.ledger[3]["failure_class"] in CLASSES
    assert (run.verdict, run.baseline_score, run.score, run.stopped) == ("improved", 0.25, 0.5, "budget")
    assert run.trials_spent == len(project.spied("trials")) == 21  # one of them for the ablation
    assert project.git("show", f"{run.branch}:SKILL.md").endswith("w0\nw1")
    assert project.head == start
    assert project.status == [" M notes.txt", "?? docs/overgraft-ledger.tsv"]
    assert project.read("notes.txt") == "my uncommitted work\n"


def test_the_plan_is_recorded_in_the_commit_that_is_then_measured(build):
    answer = {"description": "Teach w1", "expected_impact": "c1 passes", "failure_class": "Weak gathering"}
    project = build([f"add('w1'); print({json.dumps(answer)!r})"])

    run = project.run()

    assert run.best.addresses == "weak_gathering"
    assert project.git("log", "-1", "--format=%B", run.branch).splitlines()[:5] == [
        "Teach w1",
        "",
        "Reason: 3 of 4 search cases fail: 3 silent_failure.",
        "Expected impact: c1 passes",
        "Acceptance criteria: A score above 0.25.",
    ]


def test_the_same_bytes_are_not_evaluated_and_three_idle_calls_exhaust_the_run(build):
    project = build(["swap('w0', 'w0')"], budget={})

    run = project.run()

    assert (run.stopped, run.verdict, run.branch, run.proposal) == ("exhausted", "unchanged", "", None)
    assert [brief["experiment"] for brief in project.spied("briefs")] == [1, 2, 3]
    assert (project.statuses, run.trials_spent) == (["baseline"], 4)


def test_a_gain_that_the_holdout_does_not_bear_out_is_unconfirmed_and_flagged(build):
    cases = [
        {"id": "seen", "word": "marmalade", "expected": "marmalade", "split": "search"},
        {"id": "unseen", "word": "gooseberry", "expected": "gooseberry", "split": "holdout"},
    ]
    run = build(["add('marmalade')"], cases=cases, holdout=0.3).run()

    assert (run.verdict, run.baseline_score, run.score) == ("unconfirmed", 0, 0)
    assert run.best.copied_cases == ["seen"]
    assert "not measured to help" in run.proposal.caution


def test_a_deletion_at_parity_gives_the_verdict_simpler(build):
    run = build([DROP_FILLER], cases=word_cases(6, word="w0"), holdout=0.3).run()

    assert (run.verdict, run.baseline_score, run.score, run.best.at_parity) == ("simpler", 1, 1, True)


def test_parity_at_the_floor_is_not_kept(build):
    project = build([DROP_FILLER], cases=word_cases(word="absent"))

    assert (project.run().verdict, project.statuses) == ("unchanged", ["baseline", "discard"])


def test_a_higher_mean_is_discarded_when_a_required_case_drops(build):
    cases = word_cases()
    cases[0]["required"] = True
    project = build(["swap('w0', 'w1 w2 w3')"], cases=cases)

    discarded = project.run().experiments.last()

    assert (discarded.status, discarded.score) == ("discard", 0.75)
    assert "required case dropped: c0" in discarded.explanation


def test_each_kind_of_crash_gets_a_row_with_no_score_and_the_run_goes_on(build):
    custom = (
        "if 'exit' in skill: sys.exit('it broke')\n"
        "if 'nan' in skill: score = lambda case: float('nan')\n"
        "if 'skip' in skill: cases.pop()\n"
    )
    project = build(["add('exit')", "add('nan')", "add('skip')", "sys.exit(3)", "add('w1')"], custom=custom)

    run = project.run()

    assert project.statuses == ["baseline", "crash", "crash", "crash", "crash", "keep"]
    assert {row["metric_after"] for row in project.ledger[1:5]} == {"--"}
    causes = [experiment.explanation for experiment in run.experiments.filter(status="crash")]
    for cause, words in zip(
        causes, ["1: it broke", "not a finite number", "no score for case c3", "status 3"], strict=True
    ):
        assert words in cause


def test_a_missing_evaluator_fails_the_run_and_shows_the_cause(build):
    project = build(["add('w1')"], evaluator={"command": ["no-such-program"]})

    run = project.run()

    assert (run.stopped, run.job.state, project.statuses) == ("failing", "failed", ["crash"])
    assert "no-such-program: No such file" in run.job.error


def test_a_proposer_that_always_fails_ends_the_run_after_three_calls(build):
    project = build(["sys.exit('bad key')"] * 20)

    run = project.run()

    assert (run.stopped, len(project.spied("briefs"))) == ("failing", 3)
    assert "bad key" in run.error


def test_a_whole_suite_metric_is_minimised(build):
    suite = r"print('METRIC size=1\nMETRIC other=7\nMETRIC size=%d' % len(open('SKILL.md').read()))"
    project = build(
        ["add('more')", DROP_FILLER],
        files={"evals/score.py": suite},
        evaluator={"metric": "size", "noisy": "auto"},
        direction="minimize",
    )
    project.configure(cases=None)

    run = project.run()

    assert project.statuses == ["baseline", "discard", "keep"]
    assert (run.verdict, run.baseline_score, run.score) == ("improved", len(SKILL), len(SKILL) - 21)
    assert run.best.metrics["other"] == 7


def test_a_named_target_overrides_the_shared_keys_and_prefixes_its_rows(build):
    project = build(["add('w1')", "add('w2')"], targets={"short": {"budget": {"experiments": 1}}})

    project.run("short")

    assert [row["description"] for row in project.ledger] == ["[short] Baseline", "[short] Step 1"]


def test_an_evaluation_scores_every_case_and_reports_the_system_metrics(build):
    custom = "extras = lambda case: {'cost_usd': 0.02, 'tool_calls': 4, 'failed_tool_calls': 1}"
    project = build(["add('w1')"], custom=custom, holdout=0.5)

    metrics = project.run(kind=RunKind.EVALUATION).baseline.metrics

    assert metrics.pop("time_per_task") > 0
    assert metrics == {"task_pass_rate": 0.25, "avg_score": 0.25, "cost_per_task": 0.02, "error_rate": 0.25}
    assert project.statuses == ["baseline"]


def test_a_suites_output_reaches_the_proposer_whatever_its_score(build):
    project = build(
        ["add('w1')"], files={"evals/score.py": "print('FAILED test_x'); print('METRIC passed=40')"}
    )
    project.configure(cases=None)

    project.run()

    assert "FAILED test_x" in project.spied("briefs")[0]["failures"][0]["output"]
