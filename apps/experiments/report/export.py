"""A run as one HTML file, which loads nothing and runs nothing."""

from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from apps.experiments.models import Run
from apps.experiments.report.case_rows import case_rows, failure_classes, sides_of, verdict_sides
from apps.experiments.report.changes import result_diffs
from apps.experiments.report.story import Story


def file_name(run: Run) -> str:
    return f"{run.repository.slug}-run-{run.pk}.html"


def html_report(run: Run) -> str:
    story, (before, after) = Story(run, lambda row: f"#experiment-{row.number}"), verdict_sides(run)
    is_final = bool(after)
    if not after and run.best:
        before = sides_of(run, run.base_commit) if run.best.number else {}
        after = sides_of(run, run.best.commit)
    rows = case_rows(run, before, after)
    context = {
        "run": run,
        "story": story,
        "experiments": [row for row in story.rows.values() if row.status != "empty"],
        "diffs": result_diffs(run),
        "rows": rows,
        "classes": failure_classes(rows),
        "is_final": is_final,
        "exported": True,
        "exported_at": timezone.now(),
        "stylesheet": Path(str(finders.find("overgraft.css"))).read_text(encoding="utf-8"),
    }
    return render_to_string("experiments/report.html", context)
