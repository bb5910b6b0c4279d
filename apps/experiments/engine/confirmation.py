"""After the search: one comparison on trials that chose nothing, and the proposal that follows from it."""

from dataclasses import replace

from apps.core.numbers import format_score
from apps.core.text import counted
from apps.experiments.cases.case import Case
from apps.experiments.engine.bench import Bench
from apps.experiments.engine.meter import BudgetSpentError, CrashError, Meter
from apps.experiments.models import PROPOSAL_SOURCE, Experiment, Run, Trial
from apps.experiments.records import results_of
from apps.experiments.rules.accept import Measured
from apps.experiments.rules.verdict import Verdict, judge, unchanged
from apps.jobs.context import Stopped
from apps.proposals import services as proposals
from apps.proposals.edits import edits_between

SUITE_REPEATS = 5


def final_cases(bench: Bench) -> list[Case]:
    """Without a holdout the search scores decide, unless noise means that they were picked for their luck."""
    if bench.holdout or not bench.run.noisy:
        return bench.holdout
    if bench.run.settings.cases:
        return bench.search
    return [
        replace(bench.search[0], id=f"{bench.search[0].id} #{turn}") for turn in range(1, SUITE_REPEATS + 1)
    ]


def reserved_trials(bench: Bench) -> int:
    return 2 * len(final_cases(bench))


def conclude(bench: Bench, meter: Meter) -> None:
    run = bench.run
    try:
        verdict = _compare(bench, meter)
    except Stopped:
        run.stopped, verdict = "interrupted", _unmeasured(run, "it was stopped")
    except BudgetSpentError:
        run.stopped, verdict = "budget", _unmeasured(run, "the budget ran out")
    except CrashError as crash:
        run.stopped, run.error, verdict = "failing", str(crash), _unmeasured(run, "the evaluator failed")
    with bench.job.transaction():
        run.phase, run.verdict, run.explanation = Run.Phase.FINISHED, verdict.word, verdict.explanation
        run.baseline_score, run.score, run.interval = verdict.baseline, verdict.score, verdict.interval
        _propose(bench)
        run.save()
        bench.job.log(f"Verdict: {run.verdict}. {run.explanation}")


def _compare(bench: Bench, meter: Meter) -> Verdict:
    run, cases = bench.run, final_cases(bench)
    baseline, best = run.baseline, run.best
    if baseline is None or best is None:
        return Verdict("unchanged", "The baseline was not measured.")
    on = counted(len(cases or bench.search), "holdout case" if bench.holdout else "search case")
    if run.settings.cases is None:
        on = f"{SUITE_REPEATS} fresh runs of the suite" if cases else "the whole suite"

    def measured(subject: Experiment, name: str) -> Measured:
        if not cases:
            return Measured(results_of(run, subject.commit), subject.size)
        doing = f"Scoring the {name} on {on}"
        return Measured(meter.measure(subject, cases, Trial.Purpose.FINAL, doing=doing), subject.size)

    if best == baseline:
        if cases and run.stopped in ("interrupted", "failing"):
            return unchanged(None)
        return unchanged(measured(baseline, "baseline").score)
    before, after = measured(baseline, "baseline"), measured(best, "best candidate")
    return judge(before, after, bench.direction, noisy=bool(run.noisy), required=bench.required, on=on)


def _unmeasured(run: Run, cause: str) -> Verdict:
    if run.best == run.baseline:
        return unchanged(None)
    return Verdict("unconfirmed", f"The last comparison was not finished, because {cause}.")


def _propose(bench: Bench) -> None:
    run = bench.run
    edits = edits_between(bench.store.git, run.base_commit, run.best.commit) if run.best else []
    if not run.best or not edits:
        run.verdict, run.branch = "unchanged", ""  # on a noisy evaluator, keeps can cancel out
        return
    scores = f", {format_score(run.baseline_score, digits=3)} → {format_score(run.score, digits=3)}"
    subject = run.target or (edits[0].path if len(edits) == 1 else counted(len(edits), "file"))
    is_confirmed = run.verdict != "unconfirmed"
    run.proposal = proposals.propose(
        run.repository,
        edits,
        source=PROPOSAL_SOURCE,
        title=f"{run}: {subject} {run.verdict}{scores if run.verdict == 'improved' else ''}",
        by=run.started_by,
        summary=run.explanation,
        caution=""
        if is_confirmed
        else "This change is not measured to help, so Overgraft does not recommend it.",
        base_commit=run.base_commit,
        base_branch=run.base_branch,
        commit=run.best.commit,
        branch=run.branch,
    )
