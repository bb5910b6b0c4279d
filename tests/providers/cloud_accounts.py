"""Made-up accounts at the three clouds, with their token endpoints on loopback.

`tests/isolation.py` keeps the clouds' libraries from looking for credentials anywhere else.
"""

import hashlib
import hmac
import json
import re
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, quote, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.model_server import QuietHandler, serving

AWS_ID, AWS_SECRET, AWS_SESSION = "AKIDEXAMPLE", "made-up-aws-secret", "made-up-aws-session"


def aws_account(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", AWS_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", AWS_SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", AWS_SESSION)


def is_signed(method, path, headers, body, region, service="bedrock"):
    """Checks Signature Version 4 as AWS would, without botocore. `headers` have lower-case names."""
    names = re.search(r"SignedHeaders=([\w;-]+)", headers["authorization"])[1]
    url, moment = urlsplit(path), headers["x-amz-date"]
    request = [
        method,
        quote(url.path, safe="/~"),
        "&".join(sorted(filter(None, url.query.split("&")))),
        "".join(f"{name}:{headers[name].strip()}\n" for name in names.split(";")),
        names,
        hashlib.sha256(body).hexdigest(),
    ]
    scope = f"{moment[:8]}/{region}/{service}/aws4_request"
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    signature = f"AWS4{AWS_SECRET}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{moment}\n{scope}\n{digest}"):
        signature = hmac.digest(signature, part.encode(), "sha256")
    expected = f"Credential={AWS_ID}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
    return "host" in names.split(";") and headers["authorization"] == f"AWS4-HMAC-SHA256 {expected}"


@contextmanager
def token_server():
    """It issues `made-up-token-1`, then `-2` and so on. Set its `seconds`, or its `status` to refuse."""

    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            server.requests.append(parse_qs(body or urlsplit(self.path).query))
            answer = {
                "access_token": f"made-up-token-{len(server.requests)}",
                "token_type": "Bearer",
                "expires_in": server.seconds,
                "expires_on": int(time.time()) + server.seconds,
            }
            refusal = {"error": "invalid_grant", "error_description": "Sign in again."}
            content = answer if server.status == 200 else refusal
            self.respond(server.status, content, {"Content-Type": "application/json"})

        do_POST = do_GET  # noqa: N815

    with serving(Handler) as server:
        server.seconds, server.status = 3600, 200
        yield server


def google_account(monkeypatch, folder, tokens):
    """A service account's key file, as application default credentials."""
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": "shop",
        "client_email": "trials@shop.example",
        "private_key": pem.decode(),
        "token_uri": f"{tokens.address}/token",
    }
    (folder / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(folder / "account.json"))
    monkeypatch.setenv("no_proxy", "*")


def azure_account(monkeypatch, tokens):
    """A managed identity, as App Service gives one: at an address that its variables name."""
    monkeypatch.setenv("IDENTITY_ENDPOINT", f"{tokens.address}/token")
    monkeypatch.setenv("IDENTITY_HEADER", "made-up-identity")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
    monkeypatch.setenv("no_proxy", "*")
