"""One signed POST, in the form of the Standard Webhooks specification."""

import base64
import hmac
import json
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from apps.core.errors import InputError

SECRET_PREFIX = "whsec_"
TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Answer:
    accepted: bool
    words: str


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def new_message_id() -> str:
    return f"msg_{secrets.token_hex(16)}"


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and httpx.URL(url).host and parts.port != 0
    except (httpx.InvalidURL, ValueError):
        is_web = False
    if not is_web or any(character.isspace() for character in url):
        raise InputError("A webhook's address looks like https://example.com/hook.")
    if "@" in parts.netloc:
        raise InputError("Leave the name and password out of the address. The signature proves the sender.")


def signature(secret: str, message_id: str, timestamp: int, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def post(url: str, secret: str, message_id: str, payload: Mapping[str, Any]) -> Answer:
    """No redirect is followed and no body is read: the receiver gets to say nothing but its status."""
    body, now = json.dumps(payload).encode(), int(time.time())
    headers = {
        "content-type": "application/json",
        "user-agent": "Overgraft",
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": signature(secret, message_id, now, body),
    }
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS) as response:
            status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
            return Answer(response.is_success, f"The receiver answered {status.strip()}.")
    except httpx.TimeoutException:
        return Answer(False, f"The receiver did not answer within {TIMEOUT_SECONDS} seconds.")
    except (httpx.HTTPError, UnicodeError) as error:
        return Answer(False, f"The receiver could not be reached: {error}")
