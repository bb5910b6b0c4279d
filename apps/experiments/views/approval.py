"""What a person needs to see before approving a run."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.experiments.kinds import RunKind
from apps.experiments.models import Run
from apps.experiments.report.changes import diffs_of
from apps.experiments.report.story import Story
from apps.proposals.models import Proposal

DIFFS_SHOWN = 40  # each costs a few git calls; the rest are a click away


def evidence(request: HttpRequest, proposal: Proposal) -> str:
    run = Run.objects.filter(proposal=proposal).first()
    if run is None:
        return ""
    story, changes = Story(run), []
    for position, kept in enumerate(story.kept if run.kind == RunKind.EXPERIMENT else ()):
        diffs = diffs_of(kept.experiment) if position < DIFFS_SHOWN else []
        changes.append({"kept": kept, "diffs": diffs, "removed": sum(diff.removed for diff in diffs)})
    return render_to_string("experiments/evidence.html", {"run": run, "story": story, "changes": changes})
