import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

logger = logging.getLogger(__name__)


class RequestLogMiddleware:
    """Failures and people's changes are news. Polls and hook events are logged at DEBUG."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = self.get_response(request)
        is_routine = request.method in ("GET", "HEAD") or request.path == "/hooks/events"
        level = logging.DEBUG if is_routine and response.status_code < 400 else logging.INFO
        if logger.isEnabledFor(level):
            fields = {
                "method": request.method,
                "path": request.path[:500],  # never the query, which may hold a sign-in token
                "status": response.status_code,
                "milliseconds": round((time.perf_counter() - started) * 1000, 1),
            }
            logger.log(level, "Request", extra=fields)
        return response
