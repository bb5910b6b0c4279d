from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import operator_only
from apps.agentfiles.scan.findings import SEVERITIES
from apps.core.errors import InputError
from apps.core.pages import actor, paged, render_live
from apps.core.text import storable
from apps.jobs.models import Job
from apps.repos.pages import repository_or_404
from apps.vetting import comparison, display, exports, handlers, services
from apps.vetting.forms import VetForm
from apps.vetting.models import Report, is_author
from apps.vetting.verdict import ADVISORY

PER_PAGE = 50
MOST_CHANGES = 100
TABS: dict[str, tuple[str, dict[str, str | None]]] = {
    "": ("All", {}),
    "pending": ("Pending review", {"decision": None}),
    **{status.lower(): (status, {"status": status}) for status in ("BLOCKED", "REVIEW", "PASS")},
}
WORST_FIRST = ("-blocked_for_risk", "score", "-pk")
DOWNLOADS = {
    "json": ("json", "application/json"),
    "sarif": ("sarif", "application/sarif+json"),
    "markdown": ("md", "text/markdown; charset=utf-8"),
}


def index(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    job = Job.objects.filter(repository=repository, kind=handlers.KIND).first()
    show = request.GET.get("show", "") if request.GET.get("show") in TABS else ""
    newest = Report.objects.filter(repository=repository).newest()
    vetted = set(newest.values_list("folder", flat=True))
    context = {
        "repository": repository,
        "job": job,
        "show": show,
        "tabs": {key: title for key, (title, _) in TABS.items()},
        "has_reports": bool(vetted),
        "page": paged(request, newest.filter(**TABS[show][1]).order_by(*WORST_FIRST).for_lists(), PER_PAGE),
        "unvetted": [folder for folder in services.skill_folders(repository) if folder not in vetted],
    }
    return render_live(request, "vetting/index.html", context, live=bool(job and job.is_active))


@operator_only
def new(request: HttpRequest, slug: str) -> HttpResponse:
    repository = repository_or_404(slug)
    folders, folder = services.skill_folders(repository), storable(request.GET.get("folder", ""))
    earlier = services.latest_notes(repository, folder)
    initial = {"folder": folder, "notes": earlier.notes if earlier else ""}
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    form = VetForm(*posted, folders=folders, initial=initial)
    if form.is_valid():
        folder, notes, scans = (form.cleaned_data[name] for name in ("folder", "notes", "sarif"))
        try:
            if folder:
                return redirect(services.vet_skill(repository, folder, actor(request), notes, scans))
            return redirect(services.vet_notes(repository, notes, actor(request), scans))
        except InputError as error:  # shown in the form, so that the notes are not lost
            form.add_error(None, str(error))
    return render(request, "vetting/new.html", {"repository": repository, "form": form, "earlier": earlier})


@require_POST
def vet_one(request: HttpRequest, slug: str) -> HttpResponse:
    return redirect(
        services.vet_skill(repository_or_404(slug), request.POST.get("folder", ""), actor(request))
    )


@require_POST
def vet_all(request: HttpRequest, slug: str) -> HttpResponse:
    return redirect(handlers.submit_vetting(repository_or_404(slug), actor(request)).link)


def detail(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    report = _find(slug, pk)
    assessment, previous = report.assessment, report.previous
    severity = request.GET.get("severity") if request.GET.get("severity") in SEVERITIES else None
    findings = [each for each in assessment.findings if severity in (None, each.severity)]
    page = paged(request, findings, PER_PAGE)
    history = list(Report.objects.filter(repository=report.repository, folder=report.folder).for_lists()[:20])
    newer = history[0] if report.folder and history[0] != report else None
    changes = list(comparison.changes(previous.assessment, assessment)) if previous else []
    context = {
        "report": report,
        "advisory": ADVISORY,
        "checks": display.checklist(assessment),
        "risks": list(display.risks(assessment)),
        "not_scanned": sorted(assessment.skill.not_scanned.items()) if assessment.skill else [],
        "severity": severity,
        "severities": {
            each: sum(f.severity == each for f in assessment.findings) for each in SEVERITIES[::-1]
        },
        "page": page,
        "findings": display.in_source(page, report.texts()),
        "changes": changes[:MOST_CHANGES],
        "more_changes": len(changes[MOST_CHANGES:]),
        "diffs": list(display.file_diffs(previous, report)) if previous else [],
        "more_diffs": display.changed_paths(previous, report)[display.MOST_DIFFS :] if previous else [],
        "history": history if report.folder else [],
        "newer": newer,
        "is_current": not newer and not report.out_of_date,
        "is_author": is_author(actor(request), report),
    }
    return render(request, "vetting/report.html", context)


def download(request: HttpRequest, slug: str, pk: int, form: str) -> HttpResponse:
    if form not in DOWNLOADS:
        raise Http404
    report, (suffix, content_type) = _find(slug, pk), DOWNLOADS[form]
    review = f"{report.review}; out of date" if report.out_of_date else report.review
    text = exports.export(report.assessment, form, report.folder, review, report.rules_version)
    disposition = f'attachment; filename="vetting-{report.pk}.{suffix}"'
    return HttpResponse(f"{text}\n", content_type, headers={"Content-Disposition": disposition})


@require_POST
def decide(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    report, choice = _find(slug, pk), request.POST.get("decision")
    if choice not in ("accept", "reject"):
        raise InputError("Choose Accept or Reject.")
    comment = request.POST.get("comment", "")
    decision = services.decide(report, actor(request), accept=choice == "accept", comment=comment)
    messages.success(request, f"The report is {decision.word}.")
    return redirect(report)


@require_POST
def suppress(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    fingerprint, reason = request.POST.get("fingerprint", ""), request.POST.get("reason", "")
    report = services.suppress(_find(slug, pk), fingerprint, actor(request), reason)
    messages.success(request, "Suppressed until the line changes. This is the new report.")
    return redirect(report)


@require_POST
def restore(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    report = services.restore(_find(slug, pk), request.POST.get("fingerprint", ""), actor(request))
    messages.success(request, "The finding counts again. This is the new report.")
    return redirect(report)


def _find(slug: str, pk: int) -> Report:
    report = get_object_or_404(Report, repository=repository_or_404(slug), pk=pk)
    report.require_readable()
    return report
