"""What a comment and an overrule change, and what they leave alone."""

import json

import pytest
from django.urls import reverse

from apps.accounts.models import AuditEntry
from apps.core.errors import InputError
from apps.experiments import overruling, reviewing
from apps.experiments.models import Run
from apps.experiments.report import html_report
from apps.trials.models import Comment
from overgraft.running import common_keys
from tests.accounts.members import browser_of, member, program_of
from tests.experiments.test_comparing import compare
from tests.experiments.test_verdicts import sided
from tests.model_server import model_server
from tests.privacy.test_secrets import KEYS
from tests.projects import SKILL, word_cases

MEND_ALL = "add(' '.join(f'w{n}' for n in range(20)))"
COIN = """\
import random
score = lambda case: int(random.Random(case["seed"]).random() < (0.9 if "w1" in skill else 0.3))
"""


def state(run):
    run = Run.objects.get(pk=run.pk)
    proposal = run.proposal and [getattr(run.proposal, name) for name in overruling.PROPOSAL_FIELDS]
    return [getattr(run, name) for name in (*overruling.VERDICT_FIELDS, "overruled_from")], proposal


def best_trials(run):
    return run.trials.filter(purpose="final", commit=run.best.commit)


def test_a_verdict_falls_with_its_grades_says_so_everywhere_and_comes_back_on_undo(build, admin_client):
    project = build([MEND_ALL], cases=sided(4, 8), holdout=0.5)
    run = project.run()
    before, ledger, first = state(run), project.ledger, run.explanation
    assert (run.verdict, run.proposal.caution) == ("improved", "")

    for trial in best_trials(run)[:6]:
        run = reviewing.overrule(trial, 0, "It only repeats the word.", "ann")

    assert (run.verdict, run.score, run.mended) == ("unconfirmed", 0.25, 2)
    assert {trial.score for trial in best_trials(run)} == {1}
    assert "does not recommend" in run.proposal.caution
    assert run.proposal.title.endswith("(overruled: now unconfirmed)")
    was = {"verdict": "improved", "baseline": 0, "score": 1, "explanation": first}
    api = program_of(member("viewer"), "viewer").get(f"/api/v1/runs/{run.pk}").json()
    assert was.items() <= common_keys(run)["overruled"].items()
    assert was.items() <= api["overruled"].items()
    assert api["effects"]["success"]["value"] == 0.25
    pages = [admin_client.get(each.get_absolute_url()).text for each in (run, run.proposal)]
    assert all("Overruled on review" in page and first in page for page in (*pages, html_report(run)))
    assert project.ledger == ledger

    for made in Comment.objects.all():
        reviewing.withdraw(made, "ann")

    assert state(run) == before
    entries = AuditEntry.objects.filter(by="ann")
    assert [entries.filter(action=each).count() for each in ("grade overruled", "overrule undone")] == [6, 6]
    assert entries.filter(detail__contains="from improved to unconfirmed").count() == 1


def test_a_verdict_can_rise_and_its_proposal_then_loses_the_caution(build):
    run = build(["add('w1')"], cases=sided(4, 8), holdout=0.5).run()
    assert run.proposal.caution

    for trial in best_trials(run):
        run = reviewing.overrule(trial, 1, "The answer is right.", "ann")

    assert (run.verdict, run.proposal.caution) == ("improved", "")
    assert "the verdict was “unconfirmed”" in run.proposal.summary


def test_a_search_trial_changes_no_verdict_that_the_holdout_gave(build):
    run = build([MEND_ALL], cases=sided(4, 8), holdout=0.5).run()
    before = state(run)

    reviewing.overrule(run.trials.filter(purpose="search", score=1).last(), 0, "Wrong.", "ann")

    assert state(run) == before


@pytest.mark.parametrize("kind", ["experiment", "comparison"])
def test_stored_trials_give_a_noisy_verdict_again_exactly(build, kind):
    budget = {"experiments": 1, "trials": 400}
    project = build(
        ["add('w1')"], cases=word_cases(8), custom=COIN, evaluator={"noisy": "auto"}, budget=budget
    )
    if kind == "comparison":
        project.write({"SKILL.md": SKILL + "w1\n"})
    run = compare(project, seed=1) if kind == "comparison" else project.run()

    again = overruling.replayed(run, reviewed=False)

    assert run.noisy
    assert (again.word, again.baseline, again.score) == (run.verdict, run.baseline_score, run.score)
    assert list(again.interval) == pytest.approx(run.interval)


def test_a_resumed_run_searches_by_the_evaluators_grades_and_its_verdict_keeps_the_overrules(build):
    project = build([MEND_ALL, "add('More.')"], cases=sided(4, 8), holdout=0.5, budget={"experiments": 1})
    run = project.run()
    for trial in (*best_trials(run), *run.trials.filter(purpose="search", commit=run.best.commit)):
        reviewing.overrule(trial, 0, "Wrong.", "ann")
    project.configure(budget={"experiments": 2})

    run = project.resume()

    assert project.statuses == ["baseline", "keep", "discard"]
    assert (run.verdict, run.score, run.overruled_from["verdict"]) == ("unconfirmed", 0, "improved")
    assert "does not recommend" in run.proposal.caution


def test_comments_reach_later_proposals_only_from_cases_that_were_and_are_searched(build):
    cases = sided(4, 4)
    project = build(["add('w1')"], cases=cases, holdout=0.5)
    run = project.run()
    trials = {case["id"]: run.trials.filter(case_id=case["id"]).first() for case in cases}
    for case_id in ("c0", "c2", "c3", "c4", "c5"):
        reviewing.comment(trials[case_id], f"About {case_id} {KEYS[0]}", "ann")
    reviewing.overrule(trials["c1"], 1, "About c1", "ann")
    reviewing.comment(trials["c1"], "Taken back", "ann")
    reviewing.withdraw(Comment.objects.last(), "ann")
    cases[2]["split"], cases[3]["word"], cases[4]["split"] = "holdout", "another", "search"
    project.commit({"evals/cases.jsonl": "".join(json.dumps(case) + "\n" for case in cases)})

    project.run()

    first, second = project.spied("briefs")
    assert first["comments"] == []
    assert [
        (each["id"], each["comment"], each["score"], each["reviewer_score"]) for each in second["comments"]
    ] == [
        ("c1", "About c1", 0, 1),
        ("c0", "About c0 [secret]", 1, None),
    ]


def test_a_model_proposer_reads_the_comments(build):
    project, asked = build(), []
    reviewing.comment(project.run().trials.first(), "Be briefer.", "ann")

    with model_server(lambda request: asked.append(str(request)) or '{"edits": []}') as server:
        project.configure(
            proposer={"model": "openai:own", "base_url": server.base_url}, budget={"experiments": 1}
        )
        project.run()

    assert "Be briefer." in asked[0]


def test_bad_input_is_refused_with_its_cause_and_a_viewer_may_only_read(build, admin_client):
    trial = build().run().trials.get(case_id="c0")
    address = reverse("experiments:comment", args=["project", trial.pk])
    refused = {
        "Write the comment first": {"text": " "},
        "2,000 characters": {"text": "x" * 2001},
        "Say why": {"score": "0"},
        "as a number": {"score": "none", "text": "Why"},
        "finite": {"score": "nan", "text": "Why"},
        "between 0 and 1": {"score": "7", "text": "Why"},
        "own score": {"score": "1", "text": "Why"},
    }

    for cause, fields in refused.items():
        assert cause in admin_client.post(address, fields).text
    assert browser_of(member("viewer")).post(address, {"text": "Hello"}).status_code == 403
    assert not Comment.objects.exists()


def test_a_new_overrule_replaces_the_last_which_can_then_not_be_undone(build):
    trial = build().run().trials.get(case_id="c0")
    for score in (0, 0.5):
        reviewing.overrule(trial, score, "Why", "ann")

    with pytest.raises(InputError, match="taken back already"):
        reviewing.withdraw(trial.comments.first(), "bob")

    trial.refresh_from_db()
    assert (trial.score, trial.grade) == (1, 0.5)
