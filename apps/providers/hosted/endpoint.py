"""A client that sends the trusted key to the trusted URL, and no other secret from the environment."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from apps.providers.model import ModelError

LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    key: str = field(repr=False)

    def client(self, timeout: float) -> AsyncOpenAI:
        connection = DefaultAsyncHttpxClient(
            # A company's proxy and certificates are the way out, but never the way to this machine.
            trust_env=urlsplit(self.url).hostname not in LOOPBACK,
            follow_redirects=False,
            event_hooks={"request": [self._replace_headers]},
        )
        # The SDK insists on a key, and would look for one in the environment.
        return AsyncOpenAI(base_url=self.url, api_key="unused", timeout=timeout, http_client=connection)

    def without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text

    async def _replace_headers(self, request: Any) -> None:
        """The SDK adds headers from OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and more, with no off switch."""
        request.headers.clear()
        request.headers.update(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "overgraft",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
        )
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key}"


def read_endpoint(url: str, key_variable: str, *, needs_key: bool) -> Endpoint:
    if not _is_web_address(url):
        raise ModelError("base_url must be an http:// or https:// address with no user name or password.")
    key = os.environ.get(key_variable, "").strip()
    if needs_key and not key:
        raise ModelError(f"{key_variable} is not set. Set it to your key and start Overgraft again.")
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{key_variable} holds characters that no key has. Copy the key again.")
    return Endpoint(url, key_variable, key)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and url.isprintable() and parts.scheme in ("http", "https") and "@" not in parts.netloc
