"""A package index on loopback that asks for a login, and packages to put in it."""

import base64
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PASSWORD = "open-sesame-4711"
LOGINS = (f"Basic {base64.b64encode(f'reader:{PASSWORD}'.encode()).decode()}", f"Bearer {PASSWORD}")


@contextmanager
def private_index(pages):
    """Gives its host and port. `pages` may still be filled afterwards."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(self.path)
            is_allowed = self.headers["Authorization"] in LOGINS
            self.send_response(401 if not is_allowed else 404 if body is None else 200)
            self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/json")
            self.end_headers()
            self.wfile.write(body if is_allowed and body else b"")

        def do_HEAD(self):
            self.send_response(200 if self.headers["Authorization"] in LOGINS else 401)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def wheel_pages(name, version, code, requires=()):
    metadata = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": code,
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{metadata}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{metadata}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{metadata}/RECORD"])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    wheel = f"{name}-{version}-py3-none-any.whl"
    return {f"/simple/{name}/": f'<a href="/{wheel}">{wheel}</a>'.encode(), f"/{wheel}": content.getvalue()}


def npm_pages(host, name, version, code, dependencies=None):
    manifest = {"name": name, "version": version, "dependencies": dependencies or {}}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    release = {**manifest, "dist": {"tarball": f"http://{host}/{name}.tgz"}}
    listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: release}}
    return {f"/{name}": json.dumps(listing).encode(), f"/{name}.tgz": content.getvalue()}
