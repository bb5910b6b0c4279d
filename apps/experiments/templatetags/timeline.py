"""The steps of a transcript. They are drawn here, because a template takes too long over a thousand."""

from collections.abc import Sequence

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from apps.core.text import shorten
from apps.experiments.report.trial_page import STEP_TEXT_SHOWN, ends_of
from apps.trials.records import RecordedStep

register = template.Library()


@register.simple_tag
def timeline(steps: Sequence[RecordedStep], first: int, address: str) -> SafeString:
    """`first` is the number of the first step, and `address` that of the trial's page."""
    items = format_html_join(
        "\n", "{}", ([_item(step, f"{address}steps/{number}/")] for number, step in enumerate(steps, first))
    )
    return format_html('<ol class="timeline" start="{}">{}</ol>', first, items)


def _item(step: RecordedStep, address: str) -> SafeString:
    kind = "thought" if step.is_reasoning else "said"
    if step.tool:
        kind = "failed" if step.failed else "called"
    minutes, seconds = divmod(int(step.seconds), 60)
    is_cut = max(len(step.text), len(step.result)) > STEP_TEXT_SHOWN
    return format_html(
        '<li class="{}-step"><header><strong>{}</strong> <span>{}</span> {} {}</header><pre>{}</pre>{}</li>',
        kind,
        shorten(step.tool, 100),
        "" if kind == "called" else kind,
        f"{minutes}:{seconds:02}" if step.seconds else "",
        format_html('<a href="{}">Whole step</a>', address) if is_cut else "",
        ends_of(step.text, STEP_TEXT_SHOWN),
        _result(step) if step.result else "",
    )


def _result(step: RecordedStep) -> SafeString:
    """Folded to its first line, unless the call failed."""
    return format_html(
        "<details{}><summary>{}</summary><pre>{}</pre></details>",
        " open" if step.failed else "",
        shorten(step.result[:200].strip().partition("\n")[0], 100) or "Result",
        ends_of(step.result, STEP_TEXT_SHOWN),
    )
