"""Servers on loopback that stand for a model's endpoint, another host and a company's proxy."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def say(handler, body=b"hello", status=200, **headers):
    handler.send_response(status)
    for name, value in {"Content-Length": len(body), **headers}.items():
        handler.send_header(name, value)
    handler.end_headers()
    handler.wfile.write(body)


@contextmanager
def serving(answer=say, tls=None):
    """Yields the server, with its `url`, its `port` and the requests that it has `seen`."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.body = body
            seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
            answer(self)

        do_POST = do_CONNECT = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        port = server.server_address[1]
        try:
            yield SimpleNamespace(url=f"http{'s' if tls else ''}://127.0.0.1:{port}", port=port, seen=seen)
        finally:
            server.shutdown()
