"""Lists the candidates, ablates them, then confirms, ledgers and proposes. Each step can repeat."""

from collections.abc import Mapping
from dataclasses import replace

from django.db.models import Q

from apps.agentfiles.places import classify
from apps.core.numbers import format_score
from apps.core.text import counted
from apps.experiments.engine import confirmation
from apps.experiments.engine.context import RunLab
from apps.experiments.engine.programs import enter, prepare, search_of, stopped_by
from apps.experiments.engine.publishing import publish
from apps.experiments.models import Experiment, Run
from apps.experiments.records import latest_results
from apps.experiments.rules.exercise import Exercise, Ground, cannot_judge
from apps.experiments.wording import Verdict
from apps.jobs.context import Stopped
from apps.repos.objects import list_paths
from apps.search import final
from apps.search.backend import BudgetSpentError
from apps.search.detection import CrashError
from apps.shed import proposing, services
from apps.shed.engine.scale import UNMEASURED, RunScale
from apps.shed.inventory import Inventory
from apps.shed.models import Removal
from apps.shed.rules.ablation import DEAD_WEIGHT, UNTESTED, Ablation
from apps.shed.rules.ablation import RemovalEffect as Finding
from apps.shed.rules.components import Component
from apps.shed.rules.grounds import Grounds
from apps.shed.tally import tally

CUT_SHORT = {"budget": " when the budget ran out", "interrupted": " when it was stopped"}


def shed(lab: RunLab) -> None:
    if lab.run.phase == Run.Phase.SEARCH:
        _list_candidates(lab)
        try:
            enter(lab, Run.Phase.CONFIRM, _ablate(lab))
        except (Stopped, BudgetSpentError, CrashError) as ending:
            enter(lab, Run.Phase.CONFIRM, *stopped_by(ending))
    if lab.run.phase == Run.Phase.CONFIRM:
        verdict = _confirm(lab)
        _explain_unmeasured(lab)
        _write_ledger(lab)
        if lab.best is lab.nodes[0]:
            lab.run.branch = ""  # it may be left from before the run was resumed
        with lab.job.transaction():
            confirmation.finish(lab, replace(verdict, explanation=_summary(lab, verdict)), proposes=False)
            if removals := proposing.confirmed(lab.run):
                proposing.propose(lab.run, removals, lab.run.started_by)
            if removals or lab.run.stopped == "complete":
                proposing.withdraw_earlier(lab.run)


def _list_candidates(lab: RunLab) -> None:
    run = lab.run
    if not run.removals.exists():
        inventory = Inventory(run.repository, run.settings.standards)
        found = services.candidates_among(run.repository, lab.bench.baseline_files, run.settings, inventory)
        with lab.job.transaction():
            Removal.objects.bulk_create(Removal.of(candidate, run) for candidate in found)


def _ablate(lab: RunLab) -> str:
    """Returns why it stopped."""
    rows = {row.component: row for row in lab.run.removals.filter(is_testable=True)}
    if not rows:
        return "complete"

    def store(component: Component, finding: Finding) -> None:
        row = rows[component]
        for name in ("outcome", "explanation", "contribution", "interval", "is_harmful"):
            setattr(row, name, getattr(finding, name))
        row.is_exercised, row.is_offered = finding.is_exercised, finding.is_offered
        row.experiment_id = finding.experiment
        row.goes_with = rows[finding.goes_with] if finding.goes_with else None
        with lab.job.transaction():
            row.save()
        if finding.experiment and not finding.goes_with:
            lab.job.log(f"{row}: {row.get_outcome_display()}")

    prepare(search_of(lab))
    _return_to_baseline(lab)  # a resumed run goes through the steps again, on the trials that it has
    scale = RunScale(lab, list(rows))
    Ablation(list(rows), scale, _grounds(lab, rows).of, store).run()
    return scale.stopped


def _grounds(lab: RunLab, rows: Mapping[Component, Removal]) -> Grounds:
    bench, commit = lab.bench, lab.run.base_commit
    places = {path: classify(path) for path in list_paths(bench.store.git, commit)}
    loaded = [path for path, place in places.items() if place and place.kind in ("instructions", "rule")]
    instructions = {path: blob for path, blob in bench.store.read(commit, loaded).items() if blob.is_file}
    return Grounds(
        Exercise(bench.search, latest_results(lab.run, [commit]), bench.direction),
        {**instructions, **bench.baseline_files},
        {component: Ground(row.ground) for component, row in rows.items() if row.ground},
    )


def _confirm(lab: RunLab) -> Verdict:
    """Takes back what the evaluator's failure left half done, or what the last comparison refutes."""
    run, baseline = lab.run, lab.nodes[0]
    verdict = Verdict("unchanged", "", baseline.score, baseline.score)
    if run.stopped == "failing":
        return _take_back(
            lab, replace(verdict, explanation="The evaluator failed before the removals were settled.")
        )
    if lab.best is baseline:
        return verdict
    measured = confirmation.attempt(lab, lambda: final.confirm(lab, hurried=run.stopped == "interrupted"))
    if measured.is_worse:
        return _take_back(
            lab, replace(verdict, explanation=f"The removals failed together. {measured.explanation}")
        )
    return measured


def _take_back(lab: RunLab, verdict: Verdict) -> Verdict:
    run = lab.run
    with lab.job.transaction():
        confirmed = run.removals.filter(outcome=DEAD_WEIGHT)
        confirmed.update(outcome=UNTESTED, explanation=verdict.explanation, is_exercised=True)
        spare = run.experiments.filter(Q(failure_class=DEAD_WEIGHT) | Q(status=Experiment.Status.KEEP))
        spare.update(status=Experiment.Status.DISCARD, failure_class="", is_clear=False)
        _return_to_baseline(lab)
    return verdict


def _return_to_baseline(lab: RunLab) -> None:
    with lab.job.transaction():
        lab.run.best, lab.best = lab.run.baseline, lab.nodes[0]
        lab.run.save(update_fields=["best"])


def _explain_unmeasured(lab: RunLab) -> None:
    """For a run that ended before its baseline was scored."""
    with lab.job.transaction():
        unexplained = lab.run.removals.filter(outcome=UNTESTED, explanation="")
        unexplained.update(explanation=UNMEASURED.get(lab.run.stopped, ""))


def _write_ledger(lab: RunLab) -> None:
    """A row for each measured candidate, and last the removals together, which takes the branch with it."""
    run, direction = lab.run, lab.suite.direction
    measured = run.removals.filter(goes_with=None).exclude(experiment=None)
    # A file that only harms through some of its parts is on record by those.
    measured = measured.exclude(outcome=UNTESTED, is_harmful=True)
    outcomes = dict(measured.values_list("experiment", "outcome"))
    best = run.best_id if run.best_id != run.baseline_id else None
    rows = run.experiments.filter(Q(pk__in=outcomes, ledger_id="") | Q(pk=best))
    # In order of score, or the ledger would take one removal after another for a regression.
    for row in sorted(rows, key=lambda row: (row.pk == best, direction.gain(0, row.score or 0))):
        if outcomes.get(row.pk) == DEAD_WEIGHT:
            row.status = Experiment.Status.KEEP
        elif row.failure_class == DEAD_WEIGHT:
            row.failure_class = ""
        row.owes_row = True
        with lab.job.transaction():
            row.save()
        publish(lab.bench, row)


def _summary(lab: RunLab, verdict: Verdict) -> str:
    found = tally(lab.run)
    ending = CUT_SHORT.get(lab.run.stopped, "")
    rest = f"{found.needed:,} needed, {found.untested:,} untested{ending}."
    if lab.run.stopped == "budget" and found.untested:
        rest += " Raise `budget` and resume it to settle the rest."
    if found.unjudged:
        rest += f" {cannot_judge(*found.unjudged)}"
    if found.offered:
        rest += f" The dashboard offers {counted(found.offered, 'untested removal')}, unticked."
    if not found.dead_weight:
        return f"Nothing to shed: {rest} {verdict.explanation}".strip()
    impact = "not confirmed"
    if verdict.score is not None and verdict.baseline is not None and verdict.word != "unconfirmed":
        change = format_score(verdict.score - verdict.baseline, digits=3, signed=True)
        impact = change if verdict.word == "improved" else "neutral"
    saving = f"{counted(found.dead_weight, 'component')}, about {counted(found.tokens, 'token')}"
    return f"Shed {saving}. Score impact: {impact}. {verdict.explanation} Left in place: {rest}"
