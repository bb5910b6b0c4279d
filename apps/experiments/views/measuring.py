"""The page that measures a person's own change."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.core.errors import InputError
from apps.core.pages import actor
from apps.experiments import comparisons, sides
from apps.experiments.kinds import RunKind
from apps.experiments.models import Run
from apps.experiments.views.starting import start_panel
from apps.providers.agents.spec import PRODUCTS
from apps.repos.models import Repository
from apps.repos.pages import repository_or_404
from apps.targets.pages import SelectedTarget, selected_target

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
    agent = forms.CharField(
        label="Another agent",
        required=False,
        max_length=300,
        widget=forms.TextInput({"list": "agents", "placeholder": "the configured one"}),
        help_text="It works on the side of your change. Give its name, or a target that has it.",
    )
    model = forms.CharField(
        label="Another model",
        required=False,
        max_length=300,
        widget=forms.TextInput({"placeholder": "the configured one"}),
        help_text="With no change to your files, this sets one model against another.",
    )


def measure(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    form = MeasureForm(request.POST) if request.method == "POST" else None
    selected = None
    if form and form.is_valid():
        try:
            selected = _with_sides(selected_target(request, repository), form)
            if run := _start(request, selected, form):
                return redirect(run)
        except InputError as error:
            form.add_error(None, str(error))
    context = start_panel(request, repository, kind=RunKind.COMPARISON)
    if "plan" in context:
        chosen = {"base": request.GET.get("base", "HEAD"), "other": request.GET.get("other", "")}
        context |= {"form": form or MeasureForm(initial=chosen), **_branches(repository)}
        context |= {"selected": selected or context["selected"], "agents": list(PRODUCTS)}
    return render(request, "experiments/measure.html", context)


def _with_sides(selected: SelectedTarget, form: MeasureForm) -> SelectedTarget:
    given = {name: form.cleaned_data[name] or None for name in ("base", "other", "agent", "model")}
    return replace(
        selected, config=sides.chosen(selected.repository.git, selected.config, selected.name, **given)
    )


def _start(request: HttpRequest, selected: SelectedTarget, form: MeasureForm) -> Run | None:
    """None when the other side needs trust that the page could not list before it was chosen."""
    if (
        selected.target.other_evaluator
        and selected.untrusted
        and request.POST.get("trust") != selected.digest
    ):
        return None
    selected.trust_what_was_shown(request)
    return comparisons.start(
        selected.repository,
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
