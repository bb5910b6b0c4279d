"""Sends the trusted key to the trusted URL, and no other secret from the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from apps.core.text import one_line, shorten, storable
from apps.providers.model import ModelError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
LONGEST_QUOTE = 300
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    key: str = field(repr=False)

    def address(self, path: str, *, overlap: str = "") -> str:
        """The URL of one request. `overlap` is a start of `path` with which the URL may already end.

        The SDKs would append the path to a query, such as Azure's `?api-version=`.
        """
        parts = urlsplit(self.url)
        return parts._replace(path=parts.path.rstrip("/").removesuffix(overlap) + path, fragment="").geturl()

    def connection_settings(self, headers: Mapping[str, str]) -> dict[str, Any]:
        """For an SDK's HTTP client. It then sends these headers and the plain ones, and no others."""

        async def replace_headers(request: Any) -> None:
            # The SDKs add headers from OPENAI_ORG_ID, ANTHROPIC_CUSTOM_HEADERS and more, with no off switch.
            request.headers.clear()
            request.headers.update(
                {
                    "Host": request.url.netloc.decode(),
                    "User-Agent": "overgraft",
                    "Accept": "application/json",
                    "Content-Type": "application/json",
                    "Content-Length": str(len(request.content)),
                    **({"Authorization": f"Bearer {self.key}"} if self.key else {}),
                    **headers,
                }
            )

        return {
            # A company's proxy and certificates are the way out, but never the way to this machine.
            "trust_env": urlsplit(self.url).hostname not in LOOPBACK,
            "follow_redirects": False,
            "event_hooks": {"request": [replace_headers]},
        }

    def quote(self, text: str) -> str:
        """Servers echo rejected keys. The key goes before the text is cut, so that no part of it stays."""
        return shorten(
            one_line(storable(text.replace(self.key, "[key]") if self.key else text)), LONGEST_QUOTE
        )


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
