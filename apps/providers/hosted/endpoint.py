"""Sends the trusted credential to the trusted URL, and no other secret from the environment."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from apps.core.text import one_line, shorten, storable
from apps.providers.clouds import Service, is_web_address
from apps.providers.model import ModelError
from apps.providers.signers import Signer

LOOPBACK = ("localhost", "127.0.0.1", "::1")
LONGEST_QUOTE = 300
CONNECT_SECONDS = 10
STARRED_KEY = re.compile(r"[\w-]{1,40}\*{3,}[\w-]*")  # OpenAI echoes both ends of a key that it rejects


@dataclass(frozen=True)
class Endpoint:
    service: Service
    signer: Signer

    @property
    def url(self) -> str:
        return self.service.url

    def address(self, path: str, *, overlap: str = "") -> str:
        """The URL of one request. `overlap` is a start of `path` with which the URL may already end.

        The SDKs would append the path to a query, such as Azure's `?api-version=`.
        """
        parts = urlsplit(self.url)
        return parts._replace(path=parts.path.rstrip("/").removesuffix(overlap) + path, fragment="").geturl()

    def connection_settings(self, headers: Mapping[str, str]) -> dict[str, Any]:
        """For an SDK's HTTP client. It then sends these headers and the plain ones, and no others."""

        async def replace_headers(request: Any) -> None:
            # Renewing a cloud's token blocks, and the other requests must go on meanwhile.
            signed = await asyncio.to_thread(
                self.signer.headers, request.method, str(request.url), request.content
            )
            # The SDKs add headers from OPENAI_ORG_ID, ANTHROPIC_CUSTOM_HEADERS and more, with no off switch.
            request.headers.clear()
            request.headers.update(
                {
                    "Host": request.url.netloc.decode(),
                    "User-Agent": "overgraft",
                    "Accept": "application/json",
                    "Content-Type": "application/json",
                    "Content-Length": str(len(request.content)),
                    **signed,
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
        for secret in self.signer.secrets:
            text = text.replace(secret, "[key]")
        return shorten(one_line(storable(STARRED_KEY.sub("[key]", text))), LONGEST_QUOTE)


def open_endpoint(service: Service, key: str | None = None) -> Endpoint:
    if not is_web_address(service.url):
        raise ModelError("base_url must be an http:// or https:// address with no user name or password.")
    return Endpoint(service, service.signer(key))
