"""A form that is sent twice acts once, and the second request lands where the first did.

Django masks the CSRF token afresh each time that it draws a page, so the token names one drawing of one
page. A request is a repeat when it has the same token, address and content as the last one that acted
from that drawing. No template has to know about this.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone

from apps.accounts.access import access_to
from apps.accounts.models import FormReceipt
from apps.core.files import locked
from apps.core.home import data_folder
from apps.core.middleware import was_refused
from apps.core.pages import referring_page, wants_fragment
from apps.core.tokens import token_digest

KEPT = timedelta(days=30)
NOTICES = {
    FormReceipt.Outcome.DONE: "That form had been sent already, so nothing was done a second time.",
    FormReceipt.Outcome.SECRET_SHOWN: (
        "That form had been sent already, and the secret that it made is shown only once. "
        "If you did not copy it, remove it and make another."
    ),
    FormReceipt.Outcome.UNKNOWN: (
        "That form had been sent already, but the server failed before it could answer. "
        "Check whether it took effect before you send it again."
    ),
}


class SecretPage(HttpResponse):
    """The answer of a view that has acted and cannot redirect, because it shows a secret that is not stored.

    A repeat of the request is sent to `afterwards`.
    """

    def __init__(self, page: HttpResponse, *, afterwards: str) -> None:
        super().__init__(page.content, headers=dict(page.headers))
        self.afterwards = afterwards


class OnceMiddleware:
    """It comes before the session's middleware, so that a repeat waits for the first request's messages."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with ExitStack() as held:
            vars(request)["held_until_answered"] = held
            response = self.get_response(request)
            if receipt := vars(request).get("receipt"):
                _settle(receipt, request, response)
        return response

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        access = access_to(view)
        # Signing in answers with a new cookie, which a repeat must get too. Programs send no forms.
        if request.method != "POST" or access is None or access.takes_tokens:
            return None
        drawing = _drawing(request)
        if drawing is None:
            return None
        # Every web process shares the data folder. Drawings share 256 locks, so that no files pile up.
        lock = locked(data_folder() / "locks" / "forms" / drawing[:2])
        vars(request)["held_until_answered"].enter_context(lock)
        content = _content(request)
        if earlier := FormReceipt.objects.filter(drawing=drawing, content=content).first():
            messages.warning(request, NOTICES[FormReceipt.Outcome(earlier.outcome)])
            return HttpResponseRedirect(earlier.location)
        if request.user.is_authenticated:
            # It is stored before the view runs, so that a crash in the view cannot lead to a second act.
            vars(request)["receipt"] = FormReceipt.objects.create(
                drawing=drawing, content=content, location=referring_page(request) or reverse("home")
            )
        return None


def _token(request: HttpRequest) -> str:
    return request.POST.get("csrfmiddlewaretoken") or request.headers.get("X-CSRFToken", "")


def _drawing(request: HttpRequest) -> str | None:
    """None for a request that no page drew. The cookie's own token, which Django accepts, never changes."""
    session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    if not session or _token(request) in ("", request.COOKIES.get(settings.CSRF_COOKIE_NAME)):
        return None
    return token_digest(f"{session} {_token(request)}")


def _content(request: HttpRequest) -> str:
    """Forms hold passwords. The token is random and is not stored, so it salts the hash."""
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append((field, upload.name, digest.hexdigest()))
    # An htmx form stays on its page, so overgraft.js counts the answers that it has had.
    use = request.headers.get("X-Form-Use", "")
    fields = sorted(request.POST.lists())
    return token_digest(json.dumps([_token(request), use, request.get_full_path(), fields, files]))


def _settle(receipt: FormReceipt, request: HttpRequest, response: HttpResponse) -> None:
    if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return  # Nobody knows how far the view got, which is what the receipt already says.
    if not _has_acted(request, response):
        receipt.delete()
        return
    if isinstance(response, SecretPage):
        receipt.outcome, receipt.location = FormReceipt.Outcome.SECRET_SHOWN, response.afterwards
    else:
        receipt.outcome = FormReceipt.Outcome.DONE
        receipt.location = response.get("Location", receipt.location)
    receipt.save()
    # Tick, untick and tick again is three decisions, although the first and the last look alike.
    FormReceipt.objects.filter(drawing=receipt.drawing).exclude(pk=receipt.pk).delete()
    FormReceipt.objects.filter(at__lt=timezone.now() - KEPT).delete()


def _has_acted(request: HttpRequest, response: HttpResponse) -> bool:
    """A view that acts redirects. Any other whole page is a preview, or the form again with its errors."""
    if was_refused(request) or response.status_code >= HTTPStatus.BAD_REQUEST:
        return False
    return isinstance(response, SecretPage) or "Location" in response or wants_fragment(request)
