"""After the search: the verdict, and the proposal that follows from it."""

from collections.abc import Callable

from apps.core.numbers import format_score
from apps.core.text import counted
from apps.experiments.engine.context import RunLab
from apps.experiments.engine.publishing import withdraw_branch
from apps.experiments.models import PROPOSAL_SOURCE, Run
from apps.experiments.signals import run_judged
from apps.experiments.wording import Verdict, unchanged
from apps.jobs.context import Stopped
from apps.proposals import services as proposals
from apps.proposals.catalog import with_catalog_commit
from apps.proposals.edits import edits_between
from apps.repos.objects import changed_paths
from apps.search import final
from apps.search.backend import BudgetSpentError
from apps.search.detection import CrashError


def conclude(lab: RunLab) -> None:
    run = lab.run
    verdict = attempt(lab, lambda: _confirm(lab))
    has_edits = run.best and changed_paths(lab.bench.store.git, run.base_commit, run.best.commit)
    if not has_edits and verdict.word != "unchanged":
        verdict = unchanged(verdict.baseline)  # keeps can cancel out
    if not has_edits and run.branch:
        withdraw_branch(lab.bench)
    finish(lab, verdict, proposes=bool(has_edits))


def attempt(lab: RunLab, compare: Callable[[], Verdict]) -> Verdict:
    run = lab.run
    try:
        return compare()
    except Stopped:
        run.stopped, cause = "interrupted", "it was stopped"
    except BudgetSpentError:
        run.stopped, cause = "budget", "the budget ran out"
    except CrashError as crash:
        run.stopped, run.error, cause = "failing", str(crash), "the evaluator failed"
    return Verdict("unconfirmed", f"The last comparison was not finished, because {cause}.")


def finish(lab: RunLab, verdict: Verdict, *, proposes: bool) -> None:
    run = lab.run
    with lab.job.transaction():
        run.phase, run.verdict, run.explanation = Run.Phase.FINISHED, verdict.word, verdict.explanation
        run.baseline_score, run.score, run.interval = verdict.baseline, verdict.score, verdict.interval
        run.is_worse, run.mended, run.broken = verdict.is_worse, verdict.mended, verdict.broken
        if proposes:
            _propose(lab)
        lab.meter.purse.charge()
        run.save()
        run_judged.send(Run, run=run)
        lab.job.log(f"Verdict: {run.finding}. {run.explanation}")


def _confirm(lab: RunLab) -> Verdict:
    is_cut_short = lab.run.stopped in ("interrupted", "failing")
    if not lab.nodes[0].is_kept:
        too_small = ", because the budget does not cover one trial of each search case"
        why = too_small * (lab.run.stopped == "budget")
        return Verdict("unchanged", f"The baseline was not measured{why}.")
    if is_cut_short and not lab.best.changes() and final.final_cases(lab):
        return unchanged(None)
    return final.confirm(lab, hurried=is_cut_short)


def _propose(lab: RunLab) -> None:
    run, git = lab.run, lab.run.repository.git
    assert run.best
    edits = edits_between(lab.bench.store.git, run.base_commit, run.best.commit)
    scores = f", {format_score(run.baseline_score, digits=3)} → {format_score(run.score, digits=3)}"
    subject = run.target or (edits[0].path if len(edits) == 1 else counted(len(edits), "file"))
    commit, note, caution = run.best.commit, "", ""
    if run.verdict == "unconfirmed":
        caution = "This change is not measured to help, so Overgraft does not recommend it."
    else:
        commit, note = with_catalog_commit(run.repository, run.base_commit, commit)
    run.proposal = proposals.propose(
        run.repository,
        edits if commit == run.best.commit else edits_between(git, run.base_commit, commit),
        source=PROPOSAL_SOURCE,
        title=f"{run}: {subject} {run.verdict}{scores if run.verdict == 'improved' else ''}",
        by=run.started_by,
        summary=f"{run.explanation} {note.strip()}".strip(),
        caution=caution,
        base_commit=run.base_commit,
        base_branch=run.base_branch,
        commit=commit,
        branch=run.branch,
    )
