from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse

from apps.accounts import tokens, visitors
from apps.accounts.access import READING_METHODS, access_to
from apps.accounts.roles import Role
from apps.accounts.visitors import Visitor


class AccessMiddleware:
    """The one gate before every view, so that a new route is closed until someone marks it otherwise."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        before = visitors.current.set(None)
        try:
            return self.get_response(request)
        finally:
            visitors.current.reset(before)

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        access = access_to(view)
        if access is None:
            return None
        needed = access.needed(request.method or "")
        if access.takes_tokens:
            return _admit_program(request, needed)
        visitor = visitors.signed_in(request)
        if visitor is None:
            return redirect_to_login(request.get_full_path())
        visitors.current.set(visitor)
        visitor.require(needed)
        return None


def _admit_program(request: HttpRequest, needed: Role) -> HttpResponse | None:
    # These views check no CSRF token, so a cookie is good for reading only.
    by_cookie = request.method in READING_METHODS and "Authorization" not in request.headers
    visitor = visitors.signed_in(request) if by_cookie else _token_bearer(request)
    if visitor is None:
        cause = "Send a live API token as `Authorization: Bearer TOKEN`."
        challenge = {"WWW-Authenticate": "Bearer"}
        return JsonResponse({"error": cause}, status=HTTPStatus.UNAUTHORIZED, headers=challenge)
    visitors.current.set(visitor)
    try:
        visitor.require(needed)
    except PermissionDenied as refusal:
        return JsonResponse({"error": str(refusal)}, status=HTTPStatus.FORBIDDEN)
    return None


def _token_bearer(request: HttpRequest) -> Visitor | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    token = tokens.use(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        return None
    request.user = token.owner
    return Visitor(token.owner.username, token.power, f"API token {token.name}", visitors.address_of(request))
