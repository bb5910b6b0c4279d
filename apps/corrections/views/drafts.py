from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.core.errors import InputError
from apps.core.pages import actor
from apps.corrections import drafts, overview
from apps.corrections.views.frame import render_tab
from apps.repos.pages import repository_or_404
from apps.vetting.services import latest_report, vet_skill


def index(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    return render_tab(request, repository, "drafts", "drafts", drafts=drafts.all_drafts(repository))


def detail(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    repository, text = repository_or_404(slug), request.POST.get("text")
    if text is not None:
        try:
            saved = drafts.save(repository, name, text, _version(request), actor(request))
        except InputError as error:  # shown above the typed text, which a redirect would lose
            messages.error(request, str(error))
        else:
            if "promote" in request.POST:
                destination = request.POST.get("destination", drafts.DEFAULT_DESTINATION)
                return redirect(drafts.promote(repository, name, destination, saved.version, actor(request)))
            messages.success(request, "Saved and vetted.")
            return redirect("corrections:draft", slug, name)
    draft = drafts.read_draft(repository, name)
    return render_tab(
        request,
        repository,
        "draft",
        "drafts",
        draft=draft,
        unsaved=text,
        topic=next((topic for topic in overview.topics(repository) if topic.draft == name), None),
        report=latest_report(repository, draft.folder),
        proposal=drafts.pending_promotion(repository, draft),
        destinations=drafts.DESTINATIONS,
        usual=drafts.usual_destination(repository),
    )


@require_POST
def vet(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    repository = repository_or_404(slug)
    vet_skill(repository, drafts.read_draft(repository, name).folder, actor(request))
    return redirect("corrections:draft", slug, name)


@require_POST
def discard(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    drafts.discard(repository_or_404(slug), name, _version(request), actor(request))
    messages.success(request, "Discarded. Its corrections stay in the ledger.")
    return redirect("corrections:drafts", slug)


def _version(request: HttpRequest) -> str:
    return request.POST.get("version", "")
