"""Takes a run through its phases: search, ablation, verdict. It resumes in the one that it had reached."""

from apps.core.numbers import format_score
from apps.experiments.engine import confirmation
from apps.experiments.engine.adviser import ModelAdviser
from apps.experiments.engine.context import RunLab
from apps.experiments.enough_cases import too_few_warning
from apps.experiments.models import Run
from apps.experiments.records import cases_of
from apps.jobs.context import Stopped
from apps.search import final
from apps.search.backend import BudgetSpentError
from apps.search.detection import CrashError
from apps.search.loop import Search, Strategy
from apps.search.tree import Tree

Phase = Run.Phase


def experiment(lab: RunLab) -> None:
    run, search = lab.run, search_of(lab)
    try:
        if run.phase == Phase.SEARCH:
            prepare(search)
            _state_sensitivity(lab)
            enter(lab, Phase.ABLATE, search.explore())
        if run.phase == Phase.ABLATE:
            search.ablate()
            enter(lab, Phase.CONFIRM, run.stopped)
    except (Stopped, BudgetSpentError, CrashError) as ending:
        enter(lab, Phase.CONFIRM, *stopped_by(ending))
    if run.stopped == "interrupted":
        lab.job.answer_stop()  # the first Stop ends the search; what it found still gets a verdict
    if run.phase == Phase.CONFIRM:
        confirmation.conclude(lab)


def evaluation(lab: RunLab) -> None:
    try:
        lab.bench.evaluator.prepare(lab.run.base_commit)
        search_of(lab).measure_baseline()
    except (Stopped, BudgetSpentError, CrashError) as ending:
        enter(lab, Phase.FINISHED, *stopped_by(ending))
    else:
        with lab.job.transaction():
            lab.run.baseline_score = lab.nodes[0].score
            lab.run.save(update_fields=["baseline_score"])
        enter(lab, Phase.FINISHED, "complete")


def search_of(lab: RunLab) -> Search:
    target, tree, adviser = lab.run.settings, None, None
    if target.strategy == "tree":
        tree = Tree(**target.tree.model_dump(), seed=lab.run.seed)
        spec = next((each.spec for each in (target.judge, target.proposer) if each and each.spec), None)
        adviser = ModelAdviser(lab, spec) if spec else None
    return Search(lab, Strategy(target.budget.experiments, tree, adviser, target.evaluator.may_be_noisy))


def prepare(search: Search) -> None:
    """Scores the baseline, and learns whether the evaluator is noisy."""
    lab = search.lab
    assert isinstance(lab, RunLab)
    if warning := too_few_warning(lab.run.settings, cases_of(lab.run), lab.run.kind):
        lab.bench.warn(warning)
    lab.bench.evaluator.prepare(lab.run.base_commit)
    if lab.noisy is None and not search.strategy.detects_noise:
        lab.note_noise(lab.run.settings.evaluator.noisy is True)
    search.measure_baseline()
    search.learn_noise()


def stopped_by(ending: BaseException) -> tuple[str, str]:
    """The run's `stopped` and `error`."""
    if isinstance(ending, CrashError):
        return "failing", str(ending)
    return "interrupted" if isinstance(ending, Stopped) else "budget", ""


def enter(lab: RunLab, phase: str, stopped: str, error: str = "") -> None:
    run = lab.run
    with lab.job.transaction():
        run.phase, run.stopped, run.error = phase, stopped, error
        run.save(update_fields=["phase", "stopped", "error"])


def _state_sensitivity(lab: RunLab) -> None:
    with lab.job.transaction():
        lab.run.detectable_gain = gain = final.detectable_gain(lab)
        lab.run.save(update_fields=["detectable_gain"])
        if gain is not None and gain > 1 and lab.nodes[0].is_pass_fail:
            lab.job.log("These cases and this budget are unlikely to confirm any gain. Add cases or trials.")
        elif gain is not None:
            least = format_score(gain, digits=2)
            lab.job.log(f"The smallest gain that these cases and this budget can detect is {least}.")
