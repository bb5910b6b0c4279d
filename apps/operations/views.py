from django.conf import settings
from django.http import HttpRequest, HttpResponse

from apps.accounts.access import admin_only
from apps.core.pages import render_live
from apps.operations import status


@admin_only
def index(request: HttpRequest) -> HttpResponse:
    context = {
        "status": status.read(),
        "last_backup": status.last_backup(),
        "checkout_days": settings.KEEP_CHECKOUTS_DAYS,
        "log_days": settings.KEEP_LOGS_DAYS,
        "record_days": settings.KEEP_RECORDS_DAYS,
    }
    return render_live(request, "operations/status.html", context, live=True)
