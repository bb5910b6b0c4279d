"""The one way out of a sealed call: an HTTP server outside the sandbox, for that call alone.

A request for a path goes to the call's relay. CONNECT, or a request for a whole URL, makes it a proxy to the
call's hosts.
"""

import http.client
import json
import selectors
import socket
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import TypeVar
from urllib.parse import urlsplit

import httpx

from apps.sandbox.hosts import Address, address_of, allows
from apps.sandbox.masking import mask, masked_stream
from apps.sandbox.outbound import Connections, Outbound, hang_up, proxy_for, resolve
from apps.sandbox.relay import RefusedError, Relay, Request

LARGEST_BODY = 128 * 1024**2
MOST_CONNECTIONS = 128
MOST_REFUSED = 100
LONGEST_HOST = 253
# A shorter key is a stand-in such as "not-needed", which a model may well write in an answer.
SHORTEST_KEY_IN_ANSWERS = 20
# These describe one connection, so each side of the gateway has its own.
HOP_HEADERS = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te"),
    *("trailer", "transfer-encoding", "upgrade", "http2-settings", "host", "content-length", "expect"),
}
NETWORK_ERRORS = (
    OSError,
    ValueError,
    ImportError,
    http.client.HTTPException,
    httpx.HTTPError,
    httpx.InvalidURL,
)


Reached = TypeVar("Reached")


class Gateway:
    def __init__(self, relay: Relay | None, hosts: Sequence[str]) -> None:
        self.relay, self.hosts = relay, hosts
        self.refused: dict[str, None] = {}  # an ordered set
        self._connections = Connections()
        self.outbound = Outbound(self._connections)
        self._room = threading.Semaphore(MOST_CONNECTIONS)
        self._closing, self._closed = socket.socketpair()
        self._acceptors: list[threading.Thread] = []

    def serve(self, listener: socket.socket, leads_to: Address | None = None) -> None:
        """Takes the listener over. With `leads_to`, its connections go straight to that server."""
        listener.setblocking(False)
        self._acceptors.append(_start(lambda: self._accept(listener, leads_to)))

    def close(self) -> None:
        self._closing.close()
        self._connections.close()
        for acceptor in self._acceptors:
            acceptor.join()
        self._closed.close()
        self.outbound.close()

    def note_refusal(self, address: Address) -> None:
        if len(self.refused) < MOST_REFUSED:
            self.refused[str(Address(address.host[-LONGEST_HOST:], address.port))] = None

    def _accept(self, listener: socket.socket, leads_to: Address | None) -> None:
        with listener, selectors.DefaultSelector() as waiting:
            waiting.register(listener, selectors.EVENT_READ)
            waiting.register(self._closed, selectors.EVENT_READ)
            while all(ready.fileobj is listener for ready, _ in waiting.select()):
                if not self._room.acquire(timeout=0.1):
                    continue  # the connection waits in the listener's queue
                try:
                    self._welcome(listener.accept()[0], leads_to)
                except OSError:
                    self._room.release()

    def _welcome(self, client: socket.socket, leads_to: Address | None) -> None:
        def converse() -> None:
            try:
                with client, suppress(*NETWORK_ERRORS):  # one side went away, and closing tells the other
                    if leads_to:
                        _splice(client, client.recv, self.outbound.tunnel(leads_to))
                    else:
                        _Handler(client, self)
            finally:
                self._room.release()

        client.setblocking(True)
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connections.add(client)
        _start(converse)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, client: socket.socket, gateway: Gateway) -> None:
        self._gateway = gateway
        super().__init__(client, ("sandbox", 0), None)  # type: ignore[arg-type]  # it never uses its server

    def log_message(self, format: str, *args: object) -> None:
        """A request's line may hold the token, so nothing is logged."""

    def do_CONNECT(self) -> None:
        self.close_connection = True
        try:
            address = self._allowed(f"https://{self.path}")
            server = self._reach(address, lambda: self._gateway.outbound.tunnel(address))
        except RefusedError as refusal:
            self._refuse(refusal)
            return
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        _splice(self.connection, self.rfile.read1, server)

    def do_GET(self) -> None:
        relay, target = self._gateway.relay, self.path
        if relay:  # some programs use the proxy even for loopback
            target = target.removeprefix(f"http://127.0.0.1:{relay.port}")
        try:
            if relay and target.startswith("/"):
                self._relay(relay, target)
            else:
                self._proxy()
        except RefusedError as refusal:
            self._refuse(refusal)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET  # noqa: N815

    def _relay(self, relay: Relay, target: str) -> None:
        token_header = relay.admit(target, {name.lower(): value for name, value in self.headers.items()})
        try:
            url = str(httpx.URL(relay.address(target)))  # as it will be sent, which a signature covers
        except httpx.InvalidURL:
            raise RefusedError(HTTPStatus.BAD_REQUEST, "cannot read the address") from None
        request = relay.signed(self.command, url, self._passed_headers(), self._body(), token_header)
        with closing(self._reach(relay.endpoint, lambda: self._gateway.outbound.send(request))) as response:
            if response.has_redirect_location:
                place = response.headers["location"].partition("?")[0]
                raise RefusedError(
                    HTTPStatus.BAD_REQUEST, f"follows no redirect, and {relay.endpoint} redirects to {place}"
                )
            shortest = SHORTEST_KEY_IN_ANSWERS if response.is_success else 0
            self._pass_back(response, [secret for secret in relay.secrets if len(secret) >= shortest])

    def _proxy(self) -> None:
        address = self._allowed(self.path)

        def send() -> httpx.Response:
            if not proxy_for(urlsplit(self.path).scheme, address):
                resolve(address)
            return self._gateway.outbound.send(request)

        request = Request(self.command, self.path, self._passed_headers(), self._body())
        with closing(self._reach(address, send)) as response:
            self._pass_back(response, ())

    def _allowed(self, url: str) -> Address:
        try:
            address = address_of(url)
        except ValueError:
            raise RefusedError(HTTPStatus.BAD_REQUEST, "cannot read the address") from None
        if not allows(self._gateway.hosts, address):
            self._gateway.note_refusal(address)
            raise RefusedError(HTTPStatus.FORBIDDEN, f"refuses {address}, which `network` does not list")
        return address

    def _reach(self, place: Address | str, attempt: Callable[[], Reached]) -> Reached:
        try:
            return attempt()
        except RefusedError:
            if isinstance(place, Address):
                self._gateway.note_refusal(place)
            raise
        except httpx.LocalProtocolError:  # its text would quote the header, which may be the key
            raise RefusedError(HTTPStatus.BAD_REQUEST, "cannot send a header with such characters") from None
        except NETWORK_ERRORS as error:
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause += ". Set SSL_CERT_FILE to its certificate"
            raise RefusedError(HTTPStatus.BAD_GATEWAY, f"cannot reach {place}: {cause}") from None

    def _passed_headers(self) -> dict[str, str]:
        names = dict.fromkeys(name.lower() for name in self.headers)
        return {name: ", ".join(self.headers.get_all(name, [])) for name in names if name not in HOP_HEADERS}

    def _body(self) -> bytes:
        """Read whole, since a signature covers it."""
        if "transfer-encoding" not in self.headers:
            return self._read(self.headers.get("content-length", "0"), base=10, room=LARGEST_BODY)
        body = bytearray()
        while True:
            size = self.rfile.readline(1024).partition(b";")[0].decode("latin-1")
            chunk = self._read(size, base=16, room=LARGEST_BODY - len(body))
            if not chunk:
                http.client.parse_headers(self.rfile)  # the trailers
                return bytes(body)
            body += chunk
            self.rfile.readline(2)

    def _read(self, written_size: str, base: int, room: int) -> bytes:
        try:
            size = int(written_size, base)
        except ValueError:
            size = -1
        if size > room:
            raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"takes at most {LARGEST_BODY:,} bytes")
        data = self.rfile.read(max(size, 0))
        if len(data) != size:
            raise RefusedError(HTTPStatus.BAD_REQUEST, "got a body of another length than was stated")
        return data

    def _pass_back(self, response: httpx.Response, secrets: Collection[str]) -> None:
        """If the server breaks off, so does this, without the last chunk: the program sees a cut reply."""
        has_body = self.command != "HEAD" and response.status_code not in (204, 304)
        # Masking may change the length, and needs the body decoded.
        dropped = HOP_HEADERS | {"content-encoding"} if secrets else HOP_HEADERS - {"content-length"}
        has_length = "content-length" in response.headers and not secrets
        is_chunked = has_body and not has_length and self.request_version == "HTTP/1.1"
        self.send_response_only(response.status_code)
        for name, value in response.headers.raw:
            if name.decode().lower() not in dropped:
                self.send_header(name.decode(), mask(value.decode("latin-1"), secrets))
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
        elif has_body and not has_length:
            self.close_connection = True
        self.end_headers()
        for chunk in masked_stream(response.iter_bytes(), secrets) if secrets else response.iter_raw():
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk)
        if is_chunked:
            self.wfile.write(b"0\r\n\r\n")

    def _refuse(self, refusal: RefusedError) -> None:
        """In the shape of the model APIs' own errors, so that an agent program shows the message."""
        relay = self._gateway.relay
        message = mask(f"Overgraft's relay {refusal}", relay.secrets if relay else ())
        body = json.dumps({"type": "error", "error": {"type": "relay_error", "message": message}}).encode()
        self.send_response_only(refusal.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        # Closing with a body unread would reset the connection, and the program would never see the reply.
        hang_up(self.connection, socket.SHUT_WR)
        while self.connection.recv(1 << 16):
            pass


def _splice(client: socket.socket, read_client: Callable[[int], bytes], server: socket.socket) -> None:
    def copy(read: Callable[[int], bytes], destination: socket.socket) -> None:
        try:
            while data := read(1 << 16):
                destination.sendall(data)
            hang_up(destination, socket.SHUT_WR)
        except OSError:
            hang_up(client)
            hang_up(server)

    with server:
        replies = _start(lambda: copy(server.recv, client))
        copy(read_client, server)
        replies.join()


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="gateway", daemon=True)
    thread.start()
    return thread
