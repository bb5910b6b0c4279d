from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.experiments.models import Run
from apps.experiments.views.starting import start_panel
from apps.proposals import inbox
from apps.repos.models import Repository
from apps.repos.pages import repository_or_404

RECENT = 5


def home(request: HttpRequest) -> HttpResponse:
    context = {
        "items": inbox.items()[:RECENT],
        "runs": Run.objects.filter(repository__removed_at=None).select_related("proposal")[:RECENT],
    }
    return render(request, "dashboard/home.html", context)


def arrival(request: HttpRequest) -> HttpResponse:
    """After sign-in. With one repository there is nothing to choose, so Start is the next click."""
    repositories = Repository.objects.registered()[:2]
    return redirect(repositories[0] if len(repositories) == 1 else "home")


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    context = {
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
