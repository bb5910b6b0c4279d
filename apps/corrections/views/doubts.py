"""Messages that may be corrections. They wait for a person, outside the log."""

from collections.abc import Iterator

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from apps.core.pages import actor, paged
from apps.core.text import one_line, shorten
from apps.corrections import correction_log
from apps.corrections.forms import EntryForm
from apps.corrections.models import Correction
from apps.corrections.rules.topics import choose_topic
from apps.corrections.views.frame import PER_PAGE, decided, render_tab
from apps.proposals.inbox import Item
from apps.repos.pages import repository_or_404


def waiting() -> QuerySet[Correction]:
    doubtful = Correction.objects.filter(state=Correction.State.DOUBTFUL, repository__removed_at=None)
    return doubtful.select_related("repository", "message").order_by("-pk")


def inbox_items(limit: int) -> Iterator[Item]:
    for each in waiting()[:limit]:
        title = f"Was this a correction? “{shorten(one_line(each.words), 90)}”"
        yield Item(title, each.reason, each.get_absolute_url(), each.repository, each.message.at)


def index(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    page = paged(request, waiting().filter(repository=repository), PER_PAGE)
    return render_tab(request, repository, "doubts", "doubts", page=page)


def detail(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    correction = _find(slug, pk)
    repository = correction.repository
    current = correction_log.read(repository)
    known = current.wordings()
    topic = choose_topic(correction.words, known, current.log.successors)
    form = EntryForm(request.POST or None, initial={"topic": topic, "summary": correction.summary})
    if form.is_valid():
        topic = correction_log.confirm(correction, **form.cleaned_data, by=actor(request))
        decided(request, repository, topic, f"Added to the ledger under {topic}.")
        return redirect("corrections:doubts", slug)
    return render_tab(
        request, repository, "doubt", "doubts", correction=correction, form=form, labels=sorted(known)
    )


@require_POST
def decline(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    correction_log.decline(_find(slug, pk), actor(request))
    messages.success(request, "Left out of the ledger.")
    return redirect("corrections:doubts", slug)


def _find(slug: str, pk: int) -> Correction:
    return get_object_or_404(repository_or_404(slug).corrections, pk=pk)
