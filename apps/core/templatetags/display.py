"""Filters that every template has."""

from datetime import UTC, datetime

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from apps.core.numbers import format_score, format_usd

register = template.Library()

# The colour of a badge follows its word, so one outcome looks the same on every page.
TONES = {
    "good": ("keep", "improved", "simpler", "approved", "done", "improving", "pass"),
    "bad": ("crash", "failed", "failing", "worse", "declining", "fail"),
    "warn": ("unconfirmed", "undone", "interrupted", "paused", "not settled", "stopping"),
    "info": ("running", "queued", "pending", "baseline", "measuring"),
}


@register.filter
def score(value: float | None) -> str:
    return "–" if value is None else format_score(value, digits=3)


@register.filter
def delta(value: float | None) -> str:
    return "–" if value is None else format_score(value, digits=3, signed=True)


@register.filter
def usd(value: float | None) -> str:
    return format_usd(value)


@register.filter
def badge(word: str) -> SafeString:
    tone = next((tone for tone, words in TONES.items() if word in words), "plain")
    return format_html('<span class="badge {}">{}</span>', tone, word)


@register.filter
def ago(moment: datetime) -> SafeString:
    recent = (datetime.now(UTC) - moment).total_seconds() < 60
    words = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    exact = moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)
