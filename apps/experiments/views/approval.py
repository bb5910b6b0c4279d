"""What a person needs to see before approving a run."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.experiments.models import Experiment, Run
from apps.experiments.views.changes import diffs_of
from apps.proposals.models import Proposal

DIFFS_SHOWN = 40  # each costs a few git calls; the rest are a click away


def evidence(request: HttpRequest, proposal: Proposal) -> str:
    run = Run.objects.filter(proposal=proposal).first()
    if run is None:
        return ""
    kept = list(run.experiments.filter(status=Experiment.Status.KEEP).select_related("parent").defer("log"))
    changes = []
    for position, experiment in enumerate(kept):
        diffs = diffs_of(experiment) if position < DIFFS_SHOWN else []
        changes.append(
            {"experiment": experiment, "diffs": diffs, "removed": sum(diff.removed for diff in diffs)}
        )
    return render_to_string("experiments/evidence.html", {"run": run, "changes": changes})
