from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from apps.ledger import page as parts
from apps.ledger import services
from apps.ledger.columns import LEDGER_PATH, STATUSES
from apps.ledger.export import CONTENT_TYPES, export
from apps.ledger.selection import Selection
from apps.repos.pages import repository_or_404

ROWS_PER_PAGE = 20
MOST_LISTED = 5


def index(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    selection = Selection.from_query(request.GET.dict())
    summary = services.read_summary(services.in_repository(repository.root), target=selection.target)
    rows = selection.ordered(selection.filtered(summary.rows))
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "repository": repository,
        "path": LEDGER_PATH,
        "summary": summary,
        "selection": selection,
        "plot": parts.plot_of(summary, slug),
        "regressions": summary.regressions[::-1][:MOST_LISTED],
        "page": page,
        "table": [parts.table_row(row, summary, slug) for row in page],
        "headings": parts.headings(selection.sort),
        "statuses": STATUSES,
        "targets": parts.target_choices(summary),
        "kinds": list(CONTENT_TYPES),
    }
    return render(request, "ledger/index.html", context)


def download(request: HttpRequest, slug: str, kind: str) -> HttpResponse:
    """The filtered rows in the file's own order, which trends depend on."""
    if kind not in CONTENT_TYPES:
        raise Http404
    summary = services.read_summary(services.in_repository(repository_or_404(slug).root))
    rows = Selection.from_query(request.GET.dict()).filtered(summary.rows)
    headers = {"Content-Disposition": content_disposition_header(True, f"{slug}-ledger.{kind}")}
    return HttpResponse(export(rows, summary.columns, kind), CONTENT_TYPES[kind], headers=headers)
