"""Posts events to the server."""

import json
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from apps.activity.hooks.spool import Connection, Item
from apps.core.errors import InputError, WorkError
from apps.core.home import data_folder

SCHEMES: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}
TIMEOUT_SECONDS, ANSWER_LIMIT = 30, 10_000


def post(connection: Connection, items: list[Item]) -> None:
    server = connection.server or _local_server()
    headers = {"Authorization": f"Bearer {connection.token}", "Content-Type": "application/json"}
    link, prefix = _link(server)
    try:
        link.request("POST", f"{prefix}/hooks/events", json.dumps(items), headers)
        response = link.getresponse()
        body = response.read(ANSWER_LIMIT)
    except (OSError, HTTPException, UnicodeError) as error:
        raise WorkError(f"{server} did not answer ({error}).") from None
    finally:
        link.close()
    try:
        answer = dict(json.loads(body))
    except (ValueError, TypeError):
        answer = {}
    # Some other program may have taken the port, and its 200 does not mean that the events are safe.
    if "accepted" not in answer:
        raise WorkError(f"{server} answered {response.status}: {answer.get('error', response.reason)}")


def _link(server: str) -> tuple[HTTPConnection, str]:
    try:
        url = urlsplit(server)
        kind = SCHEMES[url.scheme]
        if url.hostname:
            return kind(
                url.hostname, url.port or kind.default_port, timeout=TIMEOUT_SECONDS
            ), url.path.rstrip("/")
    except (KeyError, ValueError, HTTPException):
        pass
    raise InputError(f"{server!r} is not a server's address, such as https://overgraft.example.com.")


def _local_server() -> str:
    try:
        return (data_folder() / "address").read_text().strip()
    except OSError:
        raise WorkError("`overgraft serve` has not been started yet.") from None
