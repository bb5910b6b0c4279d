"""The route that forwarders post to. A token stands in for sign-in, and no cookie is looked at."""

import json
import threading
import time
from contextlib import nullcontext
from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from apps.activity.hooks import rate, receiving, tokens
from apps.activity.hooks.spool import BATCH_ITEMS

allowance = rate.RateLimit()
# SQLite's writers wait by sleeping and trying again, so without a queue some starve for seconds.
_storing = threading.Lock()


@csrf_exempt
@login_not_required
@require_POST
def receive(request: HttpRequest) -> JsonResponse:
    token = tokens.find(request.headers.get("Authorization", "").removeprefix("Bearer "))
    if not token:
        return _refuse("The token is unknown or has been revoked.", HTTPStatus.UNAUTHORIZED)
    try:
        items = json.loads(request.body)
    except (ValueError, RecursionError, RequestDataTooBig):
        items = None
    if not isinstance(items, list) or len(items) > BATCH_ITEMS:
        return _refuse(f"Send a JSON list of at most {BATCH_ITEMS} events.", HTTPStatus.BAD_REQUEST)
    if wait := allowance.seconds_to_wait(token.digest, len(items), time.monotonic()):
        cause = f"A token may send {rate.MOST_EVENTS:,} events a minute. Send these again in {wait} s."
        return JsonResponse(
            {"error": cause}, status=HTTPStatus.TOO_MANY_REQUESTS, headers={"Retry-After": wait}
        )
    with _storing if connection.vendor == "sqlite" else nullcontext():
        malformed = receiving.receive(token, items)
    return JsonResponse({"accepted": len(items) - malformed, "malformed": malformed})


def _refuse(cause: str, status: HTTPStatus) -> JsonResponse:
    return JsonResponse({"error": cause}, status=status)
