"""What views share: live fragments, paging and the person who acts."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HTMX_STOP_POLLING
from django_htmx.middleware import HtmxDetails


def wants_fragment(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def referring_page(request: HttpRequest) -> str | None:
    """The address of the page that sent the request, if that is one of this server's."""
    address = request.headers.get("Referer", "")
    return address if url_has_allowed_host_and_scheme(address, {request.get_host()}) else None


def render_live(request: HttpRequest, template: str, context: dict[str, Any], *, live: bool) -> HttpResponse:
    """Polls get the template's `live` partial, until a last answer tells them to stop."""
    context = {**context, "live": live}
    if not wants_fragment(request):
        return render(request, template, context)
    return render(request, f"{template}#live", context, status=200 if live else HTMX_STOP_POLLING)


def paged(
    request: HttpRequest, rows: "Sequence[Any] | QuerySet[Any]", size: int, parameter: str = "page"
) -> "Page[Any]":
    """For templates/core/pager.html. Any number in the address leads to some page."""
    return Paginator(rows, size).get_page(request.GET.get(parameter))


def actor(request: HttpRequest) -> str:
    """Records name people as text, so they outlive accounts and can name a command-line user."""
    return request.user.get_username()
