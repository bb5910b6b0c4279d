from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.dashboard.health.report import health_of
from apps.repos.pages import repository_or_404


def health(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    report = health_of(repository, request.GET.get("target"))
    return render(request, "dashboard/health.html", {"repository": repository, "health": report})
