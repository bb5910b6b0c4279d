"""The page that measures a person's own change."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.core.errors import InputError
from apps.core.pages import actor
from apps.experiments import comparisons
from apps.experiments.kinds import RunKind
from apps.experiments.models import Run
from apps.experiments.views.starting import start_panel
from apps.repos.models import Repository
from apps.repos.pages import repository_or_404
from apps.targets.pages import selected_target

BRANCHES_OFFERED = 200


class MeasureForm(forms.Form):
    other = forms.CharField(
        label="My change",
        required=False,
        max_length=300,
        widget=forms.TextInput({"list": "branches", "placeholder": "the working tree"}),
        help_text="A branch, tag or commit. Leave it empty to measure your files as they are now.",
    )
    base = forms.CharField(
        label="Against",
        max_length=300,
        widget=forms.TextInput({"list": "branches"}),
        help_text="HEAD is your last commit.",
    )


def measure(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    form = MeasureForm(request.POST) if request.method == "POST" else None
    if form and form.is_valid():
        try:
            return redirect(_start(request, repository, form))
        except InputError as error:
            form.add_error(None, str(error))
    context = start_panel(request, repository, kind=RunKind.COMPARISON)
    if "plan" in context:
        chosen = {"base": request.GET.get("base", "HEAD"), "other": request.GET.get("other", "")}
        context |= {"form": form or MeasureForm(initial=chosen), **_branches(repository)}
    return render(request, "experiments/measure.html", context)


def _start(request: HttpRequest, repository: Repository, form: MeasureForm) -> Run:
    selected = selected_target(request, repository)
    selected.trust_what_was_shown(request)
    return comparisons.start(
        repository,
        selected.config,
        selected.name,
        by=actor(request),
        base=form.cleaned_data["base"],
        other=form.cleaned_data["other"] or None,
    )


def _branches(repository: Repository) -> dict[str, Any]:
    options = ("--sort=-committerdate", f"--count={BRANCHES_OFFERED}", "--format=%(refname:short)")
    listed = repository.git.ask("for-each-ref", *options, "refs/heads", "refs/remotes", "refs/tags")
    return {"branches": (listed or "").splitlines()}
