"""A gateway's connections to the outside, made through the user's own proxy and certificates."""

import base64
import http.client
import os
import socket
import ssl
import threading
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

import httpx

from apps.sandbox.hosts import Address, address_of, is_literal, is_local
from apps.sandbox.relay import RefusedError, Request

CONNECT_SECONDS = 30
# A model may think for long. The call's own timeout ends the wait.
TIMEOUTS = httpx.Timeout(None, connect=CONNECT_SECONDS).as_dict()


class Connections:
    """The sockets of one call, so that its end wakes every thread that waits on one."""

    def __init__(self) -> None:
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._lock, self._is_closed = threading.Lock(), False

    def add(self, connection: socket.socket) -> None:
        with self._lock:
            self._sockets.add(connection)
            if self._is_closed:
                hang_up(connection)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for connection in self._sockets:
                hang_up(connection)


def hang_up(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):  # it is closed already
        socket.socket.shutdown(connection, how)  # an SSL socket's own method is unsafe beside a reader


class Outbound:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._transports: dict[tuple[str, str | None], httpx.HTTPTransport] = {}

    def send(self, request: Request) -> httpx.Response:
        """Returns once the headers are in. A bare transport follows no redirect and keeps no cookie."""
        scheme = urlsplit(request.url).scheme
        proxy = proxy_for(scheme, address_of(request.url))
        if (scheme, proxy) not in self._transports:
            # Loading the certificates takes tens of milliseconds, which plain HTTP need not wait for.
            trusted = _certificates() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self._transports[scheme, proxy] = httpx.HTTPTransport(verify=trusted, proxy=proxy)
        outgoing = httpx.Request(
            request.method,
            request.url,
            headers=[(name.encode(), value.encode("latin-1")) for name, value in request.headers.items()],
            content=request.body,
            extensions={"timeout": TIMEOUTS, "trace": self._note_socket},
        )
        response = self._transports[scheme, proxy].handle_request(outgoing)
        response.request = outgoing
        return response

    def tunnel(self, address: Address) -> socket.socket:
        proxy = proxy_for("https", address)
        connection = _through(proxy, address) if proxy else _connect(address)
        connection.settimeout(None)
        self._connections.add(connection)
        return connection

    def close(self) -> None:
        for transport in list(self._transports.values()):
            transport.close()

    def _note_socket(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._connections.add(details["return_value"].get_extra_info("socket"))


def proxy_for(scheme: str, address: Address) -> str | None:
    """A company's proxy is the way out, but never the way to this machine."""
    if is_local(address.host) or urllib.request.proxy_bypass(str(address)):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def resolve(address: Address) -> list[str]:
    """Whoever owns a listed name must not be able to point it at this machine."""
    found = [str(each[4][0]) for each in socket.getaddrinfo(*address, type=socket.SOCK_STREAM)]
    if not is_literal(address.host) and any(map(is_local, found)):
        raise RefusedError(HTTPStatus.FORBIDDEN, f"refuses {address}, which leads back to this machine")
    return found


def _connect(address: Address) -> socket.socket:
    *others, last = resolve(address)
    for number in others:
        with suppress(OSError):
            return socket.create_connection((number, address.port), CONNECT_SECONDS)
    return socket.create_connection((last, address.port), CONNECT_SECONDS)


def _through(proxy: str, address: Address) -> socket.socket:
    parts = urlsplit(proxy)
    if parts.scheme != "http" or not parts.hostname:
        raise OSError("the proxy in HTTPS_PROXY must be an http:// one")
    headers = {}
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Proxy-Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    client = http.client.HTTPConnection(parts.hostname, parts.port, timeout=CONNECT_SECONDS)
    client.set_tunnel(address.host, address.port, headers)
    client.connect()
    connection: socket.socket = client.sock
    return connection


def _certificates() -> ssl.SSLContext:
    return _context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), _extra_authorities())


def _extra_authorities() -> str | None:
    """The agent programs trust these when the user runs them, so their relay does too."""
    path = os.environ.get("NODE_EXTRA_CA_CERTS")
    return None if path == os.environ.get("SSL_CERT_FILE") else path


@cache
def _context(file: str | None, folder: str | None, extra: str | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()  # it reads the two variables, which are here as the cache's key
    if not file and not folder:
        context.load_default_certs()  # the system's, where a company installs its own
    if extra:
        with suppress(OSError):  # Node also goes on without a file that it cannot read
            context.load_verify_locations(extra)
    return context
