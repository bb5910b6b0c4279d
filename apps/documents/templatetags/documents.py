from collections.abc import Sequence

from django import template
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def class_badge(value: str, known: Sequence[str]) -> SafeString:
    if value in known:
        return format_html('<span class="badge info">{}</span>', value)
    return format_html('<span class="badge warn" title="Not in this repository’s list">{} ⚠</span>', value)


@register.simple_tag
def with_filter(request: HttpRequest, name: str, value: str | None) -> str:
    """This list's address, from its first page, with one filter set or taken away."""
    query = request.GET.copy()
    for key in (name, "page"):
        query.pop(key, None)
    if value is not None:
        query[name] = value
    return f"?{query.urlencode()}"
