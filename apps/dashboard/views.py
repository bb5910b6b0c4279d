from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.repos.pages import repository_or_404


def home(request: HttpRequest) -> HttpResponse:
    return render(request, "base.html")


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    return render(request, "base.html", {"repository": repository_or_404(slug)})


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok\n", content_type="text/plain")
