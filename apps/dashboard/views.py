import re

from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.core.pages import paged, render_live, wants_fragment
from apps.dashboard import attention
from apps.dashboard import search as searching
from apps.dashboard.clone import services as clone
from apps.dashboard.survey import services as surveys
from apps.experiments.models import Run
from apps.experiments.views.starting import start_panel
from apps.proposals import inbox
from apps.repos.models import Repository
from apps.repos.pages import repository_or_404

RECENT, PAGE_SIZE = 5, 20


def home(request: HttpRequest) -> HttpResponse:
    repositories, unread = _surveyed(request)
    items, running = inbox.items(), attention.live_runs()
    ended = Run.objects.filter(repository__removed_at=None).exclude(pk__in=[run.pk for run in running])
    context = {
        "items": items[:RECENT],
        "more_items": len(items) > RECENT,
        "running": running,
        "lacks_a_worker": attention.lacks_a_worker(),
        "page": paged(request, attention.standings(repositories, items), PAGE_SIZE),
        "runs": ended.select_related("proposal")[:RECENT],
        "unread": unread,
    }
    return render_live(request, "dashboard/home.html", context, live=bool(unread or running))


def search(request: HttpRequest) -> HttpResponse:
    repositories, unread = _surveyed(request)
    asked = request.GET
    chosen = [each for each in repositories if each.slug == asked.get("in")]
    kind = asked.get("kind", "") if asked.get("kind") in searching.SOURCES else ""
    number = int(asked["page"]) if re.fullmatch(r"[1-9][0-9]{0,5}", asked.get("page", "")) else 1
    query = searching.Query.of(asked.get("q", ""), chosen or repositories)
    context = {
        "words": " ".join(query.typed),
        "groups": searching.search(query, kind, number),
        "kinds": [(name, label) for name, (label, _) in searching.SOURCES.items()],
        "kind": kind,
        "number": number,
        "repositories": repositories,
        "unread": unread,
        "incomplete": [
            each for each in chosen or repositories if hasattr(each, "survey") and each.survey.error
        ],
    }
    return render_live(request, "dashboard/search.html", context, live=bool(unread))


def _surveyed(request: HttpRequest) -> tuple[list[Repository], int]:
    """The page shows what is stored, at once. Its polls then read the repositories that are due."""
    if wants_fragment(request):
        surveys.catch_up()
    repositories = surveys.surveyed()
    return repositories, len(surveys.due(repositories))


def arrival(request: HttpRequest) -> HttpResponse:
    """After sign-in. With one repository there is nothing to choose, so Start is the next click."""
    repositories = Repository.objects.registered()[:2]
    return redirect(repositories[0] if len(repositories) == 1 else "home")


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    is_due = repository.exists and bool(surveys.due([repository]))
    if wants_fragment(request):
        if is_due:
            surveys.take(repository)
        return render(request, "dashboard/overview.html#live", {"repository": repository_or_404(slug)})
    context = {
        "live": is_due,
        "has_local_changes": clone.has_changes(repository),
        "items": [item for item in inbox.items() if item.repository == repository][:RECENT],
        "runs": repository.runs.select_related("proposal")[:RECENT],
    }
    return render(request, "dashboard/overview.html", {**context, **start_panel(request, repository)})


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return HttpResponse("The database does not answer.\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")
