"""Lets a call use one trusted endpoint without holding its key.

The call gets an address on loopback and a random token. Outside the sandbox, each of its requests is checked,
loses the token and gains the real credential. `gateway` carries the requests.
"""

import json
import secrets
import socket
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self
from urllib.parse import quote, unquote, urlsplit

from apps.core.errors import InputError
from apps.sandbox.hosts import address_of

KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
# Some servers route by these, in place of the request's own host and path.
ROUTING_HEADERS = ("forwarded", "x-forwarded-", "x-original-", "x-rewrite-url", "x-host")
SECRET_HEADER_WORDS = ("auth", "key", "token", "secret")


@dataclass(frozen=True)
class Request:
    """A request on its way out, without the call's token."""

    method: str
    url: str
    headers: Mapping[str, str]  # the names are in lower case
    body: bytes = field(repr=False)
    token_header: str = "authorization"  # where the token came


Signer = Callable[[Request], Mapping[str, str]]  # returns the headers to add, or raises RefusedError


@dataclass(frozen=True)
class Upstream:
    url: str
    sign: Signer


def with_key(key: str) -> Signer:
    """Puts the key where the program put its token. A server that needs no key gets none."""

    def sign(request: Request) -> dict[str, str]:
        if not key:
            return {}
        return {request.token_header: f"Bearer {key}" if request.token_header == "authorization" else key}

    return sign


class RefusedError(Exception):
    """The request goes no further. The program that sent it gets this status and message."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Relay:
    """Serves one call, as `Call.relay`. The program is given `url` as its base URL and `token` as its key."""

    def __init__(self, upstream: Upstream) -> None:
        try:
            address_of(upstream.url)
        except ValueError:
            raise InputError("An agent's endpoint must be an http or https URL with an ASCII host.") from None
        self._sign, self._base = upstream.sign, urlsplit(upstream.url)
        self._prefix = quote(self._base.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self._origin = f"{self._base.scheme}://{self._base.netloc.rpartition('@')[2]}"
        # The port is taken now, so that the address is the same with a private network as without.
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        self.port: int = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}{self._prefix}"
        self.token = f"overgraft-{secrets.token_hex(24)}"
        self.endpoint = self._origin + self._prefix  # for messages, since a query may hold a key
        self.secrets: frozenset[str] = frozenset()  # each credential that was added
        self._lock = threading.Lock()
        self.failure: Exception | None = None  # what the signer raised

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def admit(self, target: str, headers: Mapping[str, str]) -> str:
        """Returns the header that held the token. Raises RefusedError, before any body is read."""
        path, _, query = target.partition("?")
        offered = {name: headers.get(name, "") for name in KEY_HEADERS}
        offered["x-goog-api-key"] += query  # Google's clients may send `?key=`
        token_header = next((name for name, value in offered.items() if self.token in value), None)
        if token_header is None:
            raise RefusedError(HTTPStatus.UNAUTHORIZED, "takes only the token of this call as the key")
        if not _is_under(path, self._prefix) or "#" in target:
            raise RefusedError(HTTPStatus.FORBIDDEN, f"leads only to {self.endpoint}")
        if "upgrade" in headers and headers["upgrade"].lower() != "h2c":  # h2c is an offer, not a demand
            raise RefusedError(HTTPStatus.UPGRADE_REQUIRED, "carries no WebSocket")
        return token_header

    def address(self, target: str) -> str:
        """The upstream's URL for an admitted request. The trusted query wins over the program's."""
        path, _, query = target.partition("?")
        trusted = [pair for pair in self._base.query.split("&") if pair]
        taken = {_name(pair) for pair in trusted}
        own = [pair for pair in query.split("&") if pair and _name(pair) not in taken]
        pairs = "&".join(trusted + [pair for pair in own if self.token not in pair])
        return self._origin + path + (f"?{pairs}" if pairs else "")

    def signed(self, method: str, url: str, headers: Mapping[str, str], body: bytes, by: str) -> Request:
        """`by` is what `admit` returned."""
        kept = {
            name: value
            for name, value in headers.items()
            if name not in KEY_HEADERS and not name.startswith(ROUTING_HEADERS) and self.token not in value
        }
        kept["accept-encoding"] = "identity"  # a compressed reply could not be masked as it streams
        try:
            added = self._sign(Request(method, url, dict(kept), body, by))
        except RefusedError:
            raise
        except Exception as error:  # the call's own thread raises it again
            self.failure = error
            raise RefusedError(HTTPStatus.UNAUTHORIZED, "has no credential to add") from None
        for name, value in added.items():
            kept[name.lower()] = value
            credential = value.rpartition(" ")[2]
            is_secret = any(word in name.lower() for word in SECRET_HEADER_WORDS)
            if is_secret and not credential.startswith("Signature="):  # which is good for one request only
                with self._lock:
                    self.secrets |= _spellings(credential)
        return Request(method, url, kept, body, by)


def _is_under(path: str, prefix: str) -> bool:
    """Servers differ in how they decode a path, so no reading of it may climb."""
    decoded = unquote(unquote(unquote(path))).replace("\\", "/")
    climbs = any(part.partition(";")[0].strip() in (".", "..") for part in decoded.split("/"))
    is_plain = path.isascii() and decoded.isprintable() and unquote(decoded) == decoded
    return is_plain and not climbs and path.startswith("/") and f"{path}/".startswith(f"{prefix}/")


def _name(pair: str) -> str:
    return unquote(pair.partition("=")[0]).lower()


def _spellings(secret: str) -> set[str]:
    """The ways in which a server would quote it."""
    in_json = json.dumps(secret)[1:-1]
    return {secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")} - {""}
