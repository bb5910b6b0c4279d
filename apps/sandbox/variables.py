"""The environment that a call starts with."""

import os
from collections.abc import Mapping
from pathlib import Path

from apps.sandbox.call import Call

# Where the usual clients look for a company's own certificate authority.
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE"),
)


def base_environment(home: str, scratch: str) -> dict[str, str]:
    return {
        "HOME": home,
        "TMPDIR": scratch,
        "LANG": "C.UTF-8",
        # Bytecode beside a proposer's modules would count as an edit outside the surface.
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def host_environment(call: Call, defaults: Mapping[str, str]) -> dict[str, str]:
    """For a call that runs this machine's programs. What the call sets wins over `defaults`."""
    variables = {"PATH": os.environ.get("PATH", os.defpath), **defaults}
    variables |= {name: str(path) for name, path in certificates(call).items()}
    variables |= {**call.settings, **call.variables}
    variables["PATH"] = os.pathsep.join([*map(str, call.path), variables["PATH"]])
    return variables


def certificates(call: Call) -> dict[str, Path]:
    """The user's own, for a call that makes its own connections."""
    if not call.network and not call.hosts:
        return {}
    named = {name: Path(os.environ.get(name, "")) for name in CERTIFICATE_VARIABLES}
    return {name: path for name, path in named.items() if path.is_absolute() and path.exists()}
