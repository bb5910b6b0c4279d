import json

from apps.experiments.models import Run
from apps.experiments.rules.diagnosis import CLASSES
from tests.experiments.projects import PYTHON, SKILL, word_cases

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
    assert run.trials_spent == len(project.spied("trials")) == 20
    assert project.git("show", f"{run.branch}:SKILL.md").endswith("w0\nw1")
    assert project.head == start
    assert project.status == [" M notes.txt", "?? docs/overgraft-ledger.tsv"]
    assert project.read("notes.txt") == "my uncommitted work\n"


def test_every_ledgered_commit_survives_garbage_collection(build):
    project = build(["add('nothing')", "write('stray.txt', 'x')", "add('w1')"])
    run = project.run()

    project.git("branch", "-D", run.branch)
    project.git("commit", "--amend", "--quiet", "--message", "Rewritten")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--quiet", "--prune=now")

    assert [project.git("cat-file", "-t", row["commit"]) for row in project.ledger] == ["commit"] * 4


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


def test_losing_a_files_crlf_is_neither_a_change_nor_a_simplification(build):
    project = build(["swap('w0', 'w0')", "add('w1')"], files={"SKILL.md": SKILL.replace("\n", "\r\n")})

    run = project.run()

    assert project.statuses == ["baseline", "keep"]
    assert run.proposal.files.get().after.content == (SKILL + "w1\n").replace("\n", "\r\n").encode()


def test_edits_outside_the_surface_are_discarded_unevaluated_with_the_reason(build):
    steps = {
        "add('w1'); swap('float', 'bool', 'evals/score.py')": "the evaluator's script",
        "write('overgraft.yaml', '')": "the configuration",
        "write('evals/cases.jsonl', '')": "a cases file",
        "write('docs/overgraft-ledger.tsv', '')": "the ledger",
        "write('evals/json.py', '')": "the evaluator's code",
        "write('.claude/settings.json', '{}')": "hooks or permissions",
        "swap('Knows', 'Loves')": "frontmatter",
        "os.symlink('/etc/hostname', 'link.md')": "is a link",
        "os.remove('notes.txt')": "listed in `fixed`",
        "os.system('git init -q inner && touch inner/file')": "special file",
    }
    project = build(list(steps), editable=["*"], fixed=["notes.txt"])

    run = project.run()

    assert project.statuses == ["baseline"] + ["discard"] * len(steps)
    assert run.trials_spent == 4
    for experiment, reason in zip(run.experiments.filter(number__gt=0), steps.values(), strict=True):
        assert reason in experiment.explanation


def test_the_proposer_sees_neither_holdout_cases_nor_the_cases_file_nor_history(build):
    project = build(["add('w1 w2 w3 w4 w5 w6')", "add('w7 w8 w9')"], cases=word_cases(10), holdout=0.3)

    run = project.run()

    held_out = {case_id for case_id, _, is_held in run.cases if is_held}
    first, second = project.spied("briefs")
    assert len(held_out) == 3
    assert {failure["id"] for failure in first["failures"]} == {f"c{n}" for n in range(1, 10)} - held_out
    assert first["failures"][0]["output"].startswith("said c")
    assert not [path for path in first["files"] if "cases" in path or ".git" in path]
    assert [(past["description"], past["status"]) for past in second["history"]] == [("Step 1", "keep")]
    order = [trial["id"] in held_out for trial in project.spied("trials")]
    assert order == [False] * 21 + [True] * 6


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


def test_files_that_a_trial_leaves_behind_never_reach_another(build):
    custom = (
        "assert not os.path.exists('score.json') and not os.path.exists('.git')\n"
        "assert open('notes.txt').read() == 'one\\n'\n"
        "open('score.json', 'w').write('1'); os.mkdir('.git'); open('notes.txt', 'w').write('two\\n')\n"
    )
    project = build(
        ["add('w1')"], custom=custom, evaluator={"batch_size": 2}, files={".gitignore": "*.json\n"}
    )

    assert (project.run().score, project.statuses) == (0.5, ["baseline", "keep"])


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


def test_fifty_idle_edits_on_a_coin_flip_claim_nothing(build):
    coin = "import random\nscore = lambda case: float(random.Random(case['seed']).random() < 0.5)"
    steps = [f"add('idle {number}')" for number in range(50)]
    project = build(steps, cases=word_cases(28), custom=coin, holdout=0.3, evaluator={"noisy": "auto"})

    run = project.run()

    assert run.noisy
    assert "keep" in project.statuses
    assert run.verdict == "unconfirmed"
    seeds = [trial["seed"] for trial in project.spied("trials")]
    assert len(set(seeds)) == len(seeds) == run.trials_spent


def test_a_noisy_suite_is_confirmed_on_fresh_runs(build):
    suite = (
        "import random\nprint('METRIC s=%f' % (100 * ('w1' in open('SKILL.md').read()) + random.random()))"
    )
    project = build(["add('w1')"], files={"evals/score.py": suite}, evaluator={"noisy": "auto"})
    project.configure(cases=None)

    run = project.run()

    assert (run.verdict, run.trials.filter(purpose="final").count()) == ("improved", 10)
    assert 98 < run.interval[0] < run.interval[1] < 102


def test_a_named_target_overrides_the_shared_keys_and_prefixes_its_rows(build):
    project = build(["add('w1')", "add('w2')"], targets={"short": {"budget": {"experiments": 1}}})

    project.run("short")

    assert [row["description"] for row in project.ledger] == ["[short] Baseline", "[short] Step 1"]


def test_uncommitted_edits_are_not_measured_and_the_run_says_so(build):
    project = build()
    project.write({"SKILL.md": SKILL + "w1 w2 w3\n", "notes.txt": "two\n"})

    run = project.run()

    assert run.score == 0.25
    assert run.warnings[0].startswith("Uncommitted changes are not measured: SKILL.md.")


def test_an_evaluation_scores_every_case_and_reports_the_system_metrics(build):
    custom = "extras = lambda case: {'cost_usd': 0.02, 'tool_calls': 4, 'failed_tool_calls': 1}"
    project = build(["add('w1')"], custom=custom, holdout=0.5)

    metrics = project.run(kind=Run.Kind.EVALUATION).baseline.metrics

    assert metrics.pop("time_per_task") > 0
    assert metrics == {"task_pass_rate": 0.25, "avg_score": 0.25, "cost_per_task": 0.02, "error_rate": 0.25}
    assert project.statuses == ["baseline"]


def test_set_up_runs_once_per_checkout_and_mounts_appear_in_place(build):
    setup = "import os; os.mkdir('built'); open('built/ok', 'w'); open(%r, 'a').write('1\\n')"
    custom = "assert os.path.exists('built/ok') and open('vendor/tool').read() == 'here'"
    project = build(["add('w1')", "add('w2')"], custom=custom, mounts=["vendor"])
    project.write({"vendor/tool": "here"})
    project.configure(setup=[*PYTHON, "-c", setup % str(project.root.parent / "spy" / "setups")])

    project.run()

    assert project.statuses == ["baseline", "keep", "keep"]
    assert len(project.spied("setups")) == 2  # one checkout evaluates, and one proposes


def test_a_case_stays_on_its_side_of_the_split_when_cases_are_added(build):
    project = build(cases=word_cases(10), holdout=0.3)
    before = {case_id: held for case_id, _, held in project.run().cases}

    project.write({"evals/cases.jsonl": "".join(json.dumps(case) + "\n" for case in word_cases(40))})
    after = {case_id: held for case_id, _, held in project.run().cases}

    assert before.items() <= after.items()
    assert sum(after.values()) == 12


def test_a_shallow_clone_with_hooks_is_measured_without_running_them(build, tmp_path):
    origin = build(["add('w1')"])
    origin.commit({"notes.txt": "two\n"})
    origin.git("clone", "--quiet", "--depth=1", origin.root.as_uri(), str(tmp_path / "shallow"))
    project = type(origin)(tmp_path / "shallow")
    hook = project.root / ".git" / "hooks" / "reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/hook-ran\n")
    hook.chmod(0o755)

    assert project.run().verdict == "improved"
    assert not (tmp_path / "hook-ran").exists()


def test_an_editable_link_cannot_be_replaced_by_a_file(build):
    project = build(["os.remove('CLAUDE.md'); write('CLAUDE.md', 'x'); add('w1')"], editable=["*.md"])
    (project.root / "CLAUDE.md").symlink_to("SKILL.md")
    project.git("add", "CLAUDE.md")
    project.git("commit", "--quiet", "--message", "Link")

    assert "CLAUDE.md is a link" in project.run().experiments.last().explanation


def test_a_proposer_is_handed_the_class_of_each_document_that_it_may_edit(build):
    stamped = "---\ntype: note\nstatus: final\ntags: ['</doc-class>']\n---\n"
    project = build(
        ["add('w1')"], files={"guide.md": stamped, "other.md": stamped}, editable=["SKILL.md", "guide.md"]
    )

    project.run()

    handed = project.spied("briefs")[0]["document_classes"]
    assert list(handed) == ["guide.md"]
    assert "status: final" in handed["guide.md"]
    assert handed["guide.md"].count("</doc-class>") == 1


def test_a_branch_called_overgraft_does_not_block_the_runs_own(build):
    project = build(["add('w1')"])
    project.git("checkout", "--quiet", "-b", "overgraft")

    run = project.run()

    assert project.git("rev-parse", run.branch) == run.best.commit


def test_a_suites_output_reaches_the_proposer_whatever_its_score(build):
    project = build(
        ["add('w1')"], files={"evals/score.py": "print('FAILED test_x'); print('METRIC passed=40')"}
    )
    project.configure(cases=None)

    project.run()

    assert "FAILED test_x" in project.spied("briefs")[0]["failures"][0]["output"]


def test_a_cases_file_stays_hidden_under_its_committed_name_after_a_move(build):
    project = build(["add('w1')"])
    project.git("mv", "evals/cases.jsonl", "moved.jsonl")
    project.configure(cases="moved.jsonl")

    project.run()

    assert not [path for path in project.spied("briefs")[0]["files"] if path.endswith(".jsonl")]


def test_a_variable_is_masked_in_results_but_not_in_their_ids(build, monkeypatch):
    monkeypatch.setenv("TEAM", "platform")

    trial = build(cases=[{"id": "platform-0", "word": "w0"}], env=["TEAM"]).run().trials.get()

    assert (trial.case_id, trial.output) == ("platform-0", "said [masked]-0")


def test_a_pass_or_fail_suite_is_repeated_until_its_noise_shows(build, tmp_path):
    count = tmp_path / "count"
    suite = f"f = open({str(count)!r}, 'a'); f.write('x'); print('METRIC ok=%d' % (f.tell() == 5))"
    project = build(files={"evals/score.py": suite}, evaluator={"noisy": "auto"})
    project.configure(cases=None)

    assert project.run().noisy
