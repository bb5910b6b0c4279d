"""The JSON API. Its routes are guarded by the same middleware as the pages."""

from http import HTTPStatus
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.security.base import AuthBase

from apps.api.routes import reports, runs
from apps.core.errors import InputError, OvergraftError


class Token(AuthBase):
    """Puts the scheme in the description. The middleware has checked the token by now."""

    openapi_type = "http"
    openapi_scheme = "bearer"

    def __call__(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated


api = NinjaAPI(
    title="Overgraft",
    version="1",
    description="Start, watch and stop runs, and read ledgers and reports. POST needs an operator's token.",
    urls_namespace="api",
    auth=Token(),
    docs_url=None,  # its page loads scripts from a CDN
)
api.add_router("", runs.router)
api.add_router("", reports.router)


@csrf_exempt
def not_found(request: HttpRequest, rest: str = "") -> HttpResponse:
    cause = "The API has no such address. /api/v1/openapi.json lists them."
    return JsonResponse({"error": cause}, status=HTTPStatus.NOT_FOUND)


def _refuse(request: HttpRequest, error: Any) -> HttpResponse:
    cause, status = str(error), HTTPStatus.CONFLICT
    match error:
        case ValidationError():
            cause, status = " ".join(map(_complaint, error.errors)), HTTPStatus.BAD_REQUEST
        case HttpError():
            status = HTTPStatus(error.status_code)
        case Http404():
            status = HTTPStatus.NOT_FOUND
        case PermissionDenied():
            status = HTTPStatus.FORBIDDEN
        case InputError():
            status = HTTPStatus.BAD_REQUEST
        case RequestDataTooBig():
            cause, status = "The request is too large.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return JsonResponse({"error": cause}, status=status)


def _complaint(problem: dict[str, Any]) -> str:
    # A location starts with "query", or with "body" and the name of the view's parameter.
    source, *names = problem["loc"]
    place = ".".join(map(str, names[1:] if source == "body" else names))
    return f"{place or source}: {problem['msg']}."


for _kind in (ValidationError, HttpError, Http404, OvergraftError, PermissionDenied, RequestDataTooBig):
    api.add_exception_handler(_kind, _refuse)
