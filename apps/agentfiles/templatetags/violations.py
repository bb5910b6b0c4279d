import re

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def with_code(message: str) -> SafeString:
    """Messages are written for terminals too, so they mark code with backticks."""
    pieces = re.findall(r"`([^`]+)`|([^`]+|`)", message)
    return format_html_join(
        "", "{}", ((format_html("<code>{}</code>", code) if code else words,) for code, words in pieces)
    )
