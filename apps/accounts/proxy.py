"""The address that people use, when a proxy stands in front of the server."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from apps.core.errors import InputError

if TYPE_CHECKING:
    from django.http import HttpRequest

DEFAULT_PORTS = {"http": 80, "https": 443}


def public_origin(configured: str) -> str:
    """OVERGRAFT_URL as a browser writes it in the Origin header. Empty when it is not set."""
    if not configured.strip():
        return ""
    refusal = InputError("OVERGRAFT_URL must look like https://overgraft.example.com, with no path.")
    try:
        parts = urlsplit(configured.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise refusal from None
    if (
        parts.scheme not in DEFAULT_PORTS
        or not host
        or parts.path.strip("/")
        or parts.query
        or parts.username
    ):
        raise refusal
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, DEFAULT_PORTS[parts.scheme]) else f":{port}")


def client_address(request: "HttpRequest", *, proxied: bool) -> str:
    """Only the last forwarded address is the proxy's own word: the client wrote any before it."""
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2] if proxied else ""
    for candidate in (forwarded.strip(), request.META.get("REMOTE_ADDR", "")):
        try:
            return str(ipaddress.ip_address(candidate.partition("%")[0]))
        except ValueError:
            continue
    return ""
