from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.core.errors import InputError
from apps.core.text import storable, unix_newlines
from apps.corrections.cases import services
from apps.corrections.cases.scene import scene_of
from apps.corrections.folder import Folder
from apps.corrections.models import Correction
from apps.corrections.views.frame import render_tab
from apps.providers.agents.spec import PRODUCTS
from apps.repos.pages import repository_or_404
from apps.targets.loading import is_configured

SUPPLIED = "field:"


@require_POST
def make(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    """One click, unless the repository or the case lacks something that only a person knows."""
    repository = repository_or_404(slug)
    correction = get_object_or_404(repository.corrections, pk=pk, state=Correction.State.LOGGED)
    if (agent := request.POST.get("agent")) in PRODUCTS:
        services.configure(repository, str(agent), login="login" in request.POST)
    if not is_configured(repository.root):
        return _ask(request, correction, agents={name: each.title for name, each in PRODUCTS.items()})
    supplied = {
        name.removeprefix(SUPPLIED): unix_newlines(storable(str(request.POST[name])))
        for name in request.POST
        if name.startswith(SUPPLIED)
    }
    try:
        suite, case = services.make_case(correction, request.GET.get("target"), supplied)
    except services.IncompleteError as error:
        return _ask(request, correction, needed={name: supplied.get(name, "") for name in error.names})
    except InputError as error:
        if not supplied:
            raise
        messages.error(request, str(error))  # above the typed text, which a redirect would lose
        return _ask(request, correction, needed=supplied)
    messages.success(request, f"It is now case {case.id} in {case.origin.file}.")
    return redirect(_topic_url(correction) + suite.selected.query)


def _ask(request: HttpRequest, correction: Correction, **context: object) -> HttpResponse:
    shown = {"correction": correction, "scene": scene_of(correction), "back": _topic_url(correction)}
    return render_tab(request, correction.repository, "case", "topics", **shown, **context)


def _topic_url(correction: Correction) -> str:
    repository, identity = correction.repository, (correction.line, correction.occurrence)
    entries = Folder(repository.root).log().entries
    if entry := next((each for each in entries if each.identity == identity and not each.dismissed), None):
        return reverse("corrections:topic", args=[repository.slug, entry.topic])
    return reverse("corrections:topics", args=[repository.slug])
