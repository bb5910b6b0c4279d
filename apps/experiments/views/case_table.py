from typing import Any

from django.http import HttpRequest

from apps.core.pages import paged
from apps.experiments.report.case_rows import CaseComparison, failure_classes


def case_table(request: HttpRequest, rows: list[CaseComparison]) -> dict[str, Any]:
    """For templates/experiments/cases.html."""
    views = {
        "all": rows,
        "changed": [row for row in rows if row.gain],
        "failing": [row for row in rows if row.failure_class],
    }
    show, case = request.GET.get("show", "all"), request.GET.get("case")
    listed = views.get(show, rows) if case is None else [row for row in rows if row.case.id == case]
    return {
        "views": {name: len(each) for name, each in views.items()},
        "show": show if case is None else "",
        "classes": failure_classes(rows),
        "page": paged(request, listed, 50),
    }
