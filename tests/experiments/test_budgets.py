import pytest

from apps.core.errors import InputError
from apps.experiments.engine import publishing
from apps.ledger import writer
from apps.proposals.services import approve
from tests.projects import word_cases


def test_the_trial_budget_keeps_room_for_the_holdout_and_is_never_exceeded(build):
    steps = ["add('w1 w2 w3 w4 w5 w6 w7 w8 w9')"] + [f"add('idle {n}')" for n in range(9)]
    project = build(steps, cases=word_cases(10), holdout=0.3, budget={"trials": 33})

    run = project.run()

    assert (run.stopped, run.verdict, run.trials_spent) == ("budget", "improved", 7 * 3 + 6)


def test_costs_add_up_and_the_dollar_budget_ends_the_run(build):
    step = """add(f'idle {brief["experiment"]}'); print('{"description": "Idle", "cost_usd": 0.05}')"""
    project = build([step] * 9, custom="extras = lambda case: {'cost_usd': 0.1}", budget={"usd": 1.5})

    run = project.run()

    assert [row["cost_usd"] for row in project.ledger] == ["0.40", "0.45", "0.45"]
    assert (run.stopped, run.cost_usd) == ("budget", 1.3)


@pytest.mark.parametrize(
    ("budget", "ending"), [({"usd": 0.25}, ("budget", 0.2)), ({"trials": 1}, ("complete", 0.4))]
)
def test_only_the_dollar_limit_holds_for_an_evaluation(build, budget, ending):
    project = build(custom="extras = lambda case: {'cost_usd': 0.1}", budget=budget)

    run = project.run(kind="evaluation")

    assert (run.stopped, run.cost_usd) == ending


def test_a_resumed_run_reuses_the_trials_that_it_paid_for(build):
    project = build(["add('w1')"], budget={"trials": 6})
    first = project.run()
    assert (first.stopped, first.verdict, len(project.spied("trials"))) == ("budget", "unchanged", 4)

    project.configure(budget={"experiments": 1})
    resumed = project.resume()

    assert (resumed.pk, resumed.verdict, project.statuses) == (first.pk, "improved", ["baseline", "keep"])
    assert resumed.trials_spent == len(project.spied("trials")) == 8


def test_resuming_withdraws_the_waiting_proposal_and_makes_a_new_one(build):
    project = build(["add('w1')", "add('w2')"], budget={"experiments": 1})
    earlier = project.run().proposal

    project.configure(budget={"experiments": 2})
    resumed = project.resume()

    earlier.refresh_from_db()
    assert (earlier.state, resumed.proposal.state, resumed.score) == ("withdrawn", "pending", 0.75)


@pytest.mark.parametrize("row_was_written", [False, True])
def test_a_crash_around_the_ledger_leaves_exactly_one_row(build, monkeypatch, row_was_written):
    real_append = writer.append

    def crashing(root, entry, **options):
        if entry.status != "keep" or row_was_written:
            real_append(root, entry, **options)
        if entry.status == "keep":
            raise OSError("the power failed")

    project = build(["add('w1')"])
    with monkeypatch.context() as patched:
        patched.setattr(publishing.writer, "append", crashing)
        assert project.run().state == "failed"

    assert (project.resume().verdict, project.statuses) == ("improved", ["baseline", "keep"])


def test_a_branch_that_the_user_has_checked_out_is_not_moved(build):
    project = build(["add('w1')", "add('w2')"], budget={"experiments": 1})
    first = project.run()
    project.git("checkout", "--quiet", first.branch)

    project.configure(budget={"experiments": 2})
    resumed = project.resume()

    assert project.head == first.best.commit
    assert project.git("rev-parse", resumed.branch) == resumed.best.commit != first.best.commit


def test_what_proposals_cost_is_forecast_so_that_the_verdict_is_not_lost(build):
    step = """add('w1 w2 w3 w4 w5'); print('{"description": "Dear", "cost_usd": 1}')"""
    project = build([step] * 9, cases=word_cases(6), holdout=0.5, budget={"usd": 2.5})

    run = project.run()

    assert (run.stopped, run.cost_usd, run.verdict) == ("budget", 2, "improved")


def test_a_dollar_budget_learns_the_price_from_one_trial(build):
    project = build(
        cases=word_cases(20), custom="extras = lambda case: {'cost_usd': 0.1}", budget={"usd": 0.5}
    )

    assert project.run().cost_usd == 0.5


def test_proposals_that_are_all_refused_cannot_outlast_a_budget_of_trials(build):
    run = build(["write('stray.txt', 'x')"] * 30, budget={"trials": 100}).run()

    assert run.stopped == "failing"
    assert "stray.txt is outside `editable`" in run.error


def test_a_short_budget_does_not_hide_a_missing_proposer(build):
    assert (
        build(proposer={"command": ["no-such-program"]}, budget={"experiments": 2}).run().stopped == "failing"
    )


def test_a_run_older_than_an_approved_one_is_not_resumed(build):
    project = build(["add('w1')"])
    project.run()
    approve(project.run().proposal, "tester")

    with pytest.raises(InputError, match="no unfinished run"):
        project.resume()
