"""Asking for drafts, and accepting or discarding them."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from apps.cases.discovery import Kind
from apps.core.errors import InputError
from apps.core.pages import actor
from apps.core.text import counted
from apps.dashboard.cases import drafting
from apps.dashboard.cases.drafting import DRAFTING, MOST_AT_ONCE
from apps.jobs.models import Job
from apps.repos.models import Repository
from apps.repos.pages import repository_or_404
from apps.targets.pages import selected_target

LABELS = {
    Kind.TASKS: "Tasks with expectations",
    Kind.TRIGGERS: "Trigger requests",
    Kind.ANSWERS: "Inputs with answers",
}


class DraftForm(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, max_value=MOST_AT_ONCE, initial=10)

    def __init__(self, *arguments: Any, kinds: Sequence[Kind] = tuple(Kind)) -> None:
        super().__init__(*arguments)
        self.fields["kind"] = forms.ChoiceField(choices=[(kind.value, LABELS[kind]) for kind in kinds])


def latest_job(repository: Repository, name: str) -> Job | None:
    return (
        Job.objects.filter(repository=repository, kind=DRAFTING, arguments__target=name)
        .order_by("-pk")
        .first()
    )


@require_POST
def start(request: HttpRequest, slug: str) -> HttpResponse:
    selected, form = selected_target(request, repository_or_404(slug)), DraftForm(request.POST)
    if not form.is_valid():
        raise InputError(f"Choose a kind of case, and a number from 1 to {MOST_AT_ONCE}.")
    selected.trust_what_was_shown(request)
    running = latest_job(selected.repository, selected.name)
    if not (running and running.is_active):
        kind, count = Kind(form.cleaned_data["kind"]), form.cleaned_data["count"]
        drafting.start(selected, kind, count, by=actor(request))
    return redirect(selected.cases_url)


def progress(request: HttpRequest, slug: str) -> HttpResponse:
    job = latest_job(repository_or_404(slug), request.GET.get("target", ""))
    return (
        render(request, "jobs/progress.html", {"job": job})
        if job and job.is_active
        else HttpResponseClientRefresh()
    )


@require_POST
def decide(request: HttpRequest, slug: str) -> HttpResponse:
    selected = selected_target(request, repository_or_404(slug))
    numbers = [int(each) for each in request.POST.getlist("draft") if each.isdecimal() and len(each) < 19]
    if "discard" in request.POST:
        gone, _ = selected.repository.draft_cases.filter(target=selected.name, pk__in=numbers).delete()
        messages.success(request, f"Discarded {counted(gone, 'draft')}.")
    else:
        added = drafting.accept(selected, numbers)
        messages.success(request, f"Added {counted(len(added), 'case')} to {selected.target.cases}.")
    return redirect(selected.cases_url)
