"""Sorts a failed request by what can mend it: waiting, paying, or changing the request."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

from apps.core.errors import OutageError, WorkError
from apps.providers.hosted.endpoint import Endpoint
from apps.providers.model import ModelError, ModelSpec

PASSING_STATUSES = {408, 409, 429, *range(500, 600)} - {501, 505}
# Both providers report an empty account with the status of a rate limit or of a bad request.
OUT_OF_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|billing_error"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
)
# A cloud's tokens last for about an hour, so one that was given in a variable may end during a run.
EXPIRED = re.compile(r"(?i)\b(token|key)\b[^.]{0,60}\b(is|has) expired|ExpiredToken|ACCESS_TOKEN_EXPIRED")
# OpenAI's 429 for a prompt that is larger than a whole minute's allowance.
NEVER_FITS = "Request too large"
ADDRESS_ADVICE = {
    "openai": "base_url, which usually ends in /v1",
    "anthropic": "base_url, which is the address before /v1/messages",
}


class BusyError(Exception):
    """The provider is down, overloaded or limiting the rate."""

    def __init__(self, cause: str, retry_after: float | None = None, status: int | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.status = status  # None when nothing answered


class NotFoundError(ModelError):
    """The server is there, but has no such path or model."""


class GarbledError(ModelError):
    """A reply that cannot be read. It may be an accident, or the wrong address."""


@contextmanager
def sorted_out(
    connection_error: type[Exception], status_error: type[Any], endpoint: Endpoint, spec: ModelSpec
) -> Iterator[None]:
    """The two SDKs have errors of the same shape, with no class in common."""
    try:
        yield
    except connection_error as error:
        raise _unreachable(error, endpoint) from None
    except status_error as error:
        answer = error.response
        raise _from_status(answer.status_code, answer.headers, answer.text, endpoint, spec) from None


def _from_status(
    status: int, headers: Mapping[str, str], body: str, endpoint: Endpoint, spec: ModelSpec
) -> Exception:
    said = endpoint.quote(_message(body))
    cause = f"{endpoint.url} answered {status}{f' ({said})' if said else ''}"
    wait = _retry_after(headers)
    if status == 402 or (status in (400, 429) and OUT_OF_MONEY.search(body)):
        return OutageError(f"{cause}. Add credit, or raise the account's spending limit.")
    if status in (401, 403) and EXPIRED.search(body):
        return OutageError(f"{cause}. Renew {endpoint.service.credential}.")
    if status in PASSING_STATUSES and NEVER_FITS not in said:
        if headers.get("x-should-retry") == "false":
            return OutageError(f"{cause}, and asked not to be tried again for now.")
        return BusyError(cause, wait, status)
    return (NotFoundError if status in (404, 405) else ModelError)(f"{cause}. {_fix(status, endpoint, spec)}")


def _unreachable(error: BaseException, endpoint: Endpoint) -> Exception:
    if isinstance(error.__cause__, WorkError):  # from the signer, inside the SDK
        return error.__cause__
    detail = endpoint.quote(str(error.__cause__ or "") or str(error))
    if "CERTIFICATE_VERIFY_FAILED" in detail:
        return ModelError(f"{endpoint.url} is not trusted ({detail}). Set SSL_CERT_FILE to its certificate.")
    return BusyError(f"{endpoint.url} cannot be reached ({detail})")


def unreadable(body: str, expected: str, endpoint: Endpoint, spec: ModelSpec) -> Exception:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        # Gateways that have already sent 200 put the failure's status in the body.
        if (status := int(json.loads(body)["error"]["code"])) in range(400, 600):
            return _from_status(status, {}, body, endpoint, spec)
    return GarbledError(
        f"{endpoint.url} did not answer with {expected} ({endpoint.quote(body) or 'no text'}). "
        f"Check {ADDRESS_ADVICE[spec.provider]}."
    )


def _message(body: str) -> str:
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        return body
    if isinstance(said, list) and said:  # as from Vertex
        said = said[0]
    for key in ("error", "message", "Message"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return str(said or "")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = math.nan
    with suppress(KeyError, ValueError):
        seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    with suppress(KeyError, ValueError):
        seconds = float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        seconds = float(headers["retry-after-ms"]) / 1000
    return seconds if 0 < seconds < math.inf else None


def _fix(status: int, endpoint: Endpoint, spec: ModelSpec) -> str:
    if status in (401, 403):
        service = endpoint.service
        if endpoint.signer.secrets:
            return f"Check {service.credential}."
        return f"Set {service.key_variable} to a key for it."
    if status == 404 and spec.cloud:
        return f"Check the model name {spec.model!r}, and that your account offers it at this address."
    if status == 404:
        return f"Check the model name {spec.model!r}, and {ADDRESS_ADVICE[spec.provider]}."
    if status < 400:
        return "Redirects are not followed: set base_url to the final address."
    return "Check the model's settings and the prompt's length."
