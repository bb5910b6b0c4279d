"""A run, live or finished."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from apps.core.errors import InputError
from apps.core.pages import actor, render_live
from apps.experiments import services
from apps.experiments.models import Experiment, Run
from apps.experiments.views.changes import diffs_of
from apps.experiments.views.starting import BudgetForm
from apps.ledger.plot import Plot, Point, progress_plot
from apps.repos.pages import repository_or_404

Status = Experiment.Status
STOPPED_BECAUSE = {
    "budget": "The search ended at its budget.",
    "exhausted": "The search ended when the proposer had nothing more to try.",
    "interrupted": "The search was stopped.",
    "failing": "The search ended because calls kept failing.",
}


def find_run(slug: str, pk: int) -> Run:
    return get_object_or_404(repository_or_404(slug).runs, pk=pk)


def detail(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    run = find_run(slug, pk)
    experiments = (
        run.experiments.exclude(status=Status.EMPTY).select_related("parent").defer("log", "parent__log")
    )
    outcomes = list(
        experiments.exclude(status=Status.MEASURING).values_list("pk", "number", "status", "score")
    )
    shown = experiments.filter(status=request.GET["status"]) if request.GET.get("status") else experiments
    last_keep = experiments.filter(status=Status.KEEP).last()
    context = {
        "run": run,
        "job": run.job,
        "stopped_because": STOPPED_BECAUSE.get(run.stopped, ""),
        "baseline_score": run.baseline.score if run.baseline else None,
        "best_score": run.best.score if run.best else None,
        "tried": sum(number > 0 for _, number, _, _ in outcomes),
        "kept": sum(status == Status.KEEP for _, _, status, _ in outcomes),
        "plot": _plot(run, outcomes),
        "page": Paginator(shown.order_by("-pk"), 25).get_page(request.GET.get("page")),
        "statuses": (Status.KEEP, Status.DISCARD, Status.CRASH),
        "last_keep": last_keep,
        "diffs": diffs_of(last_keep) if last_keep else [],
        "budget_form": BudgetForm(initial=run.settings.budget.model_dump()),
    }
    return render_live(request, "experiments/run.html", context, live=run.is_active)


@require_POST
def resume(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    form = BudgetForm(request.POST)
    if not form.is_valid():
        raise InputError("Each limit of the budget must be a number from 0 up, or empty.")
    return redirect(services.resume(find_run(slug, pk), by=actor(request), budget=form.budget))


def _plot(run: Run, outcomes: list[tuple[int, int, str, float | None]]) -> Plot:
    address = run.get_absolute_url()
    points = [
        Point(str(number), score, status, f"Experiment {number}" if number else "Baseline", f"{address}{pk}/")
        for pk, number, status, score in outcomes
    ]
    return progress_plot(points, minimize=run.settings.minimize)
