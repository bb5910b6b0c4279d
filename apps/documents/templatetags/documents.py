from collections.abc import Sequence
from urllib.parse import urlencode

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
    query = {key: given for key, given in request.GET.items() if key not in (name, "page")}
    return f"?{urlencode(query if value is None else {**query, name: value})}"
