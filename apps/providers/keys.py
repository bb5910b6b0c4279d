"""Where a key comes from: the environment, or else those that an admin has stored.

Models are called in threads and event loops that must not use the database. So a process keeps a copy of the
stored keys, which it reads again as each command and job starts, and when a page first needs one.
"""

import os
import threading
from typing import Any

_stored: dict[str, str] = {}
_thread = threading.local()


def key_named(variable: str) -> str:
    """Empty when there is none."""
    if key := key_in_environment(variable):
        return key
    if getattr(_thread, "must_read", False):
        read_stored_keys()
    return _stored.get(variable, "")


def key_in_environment(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def read_stored_keys(**_: Any) -> None:
    """Call it from a thread that may use the database."""
    from apps.providers.models import StoredKey

    global _stored
    _stored = {each.name: each.value for each in StoredKey.objects.all() if not each.problem}
    _thread.must_read = False


def request_started(**_: Any) -> None:
    """Most pages need no key, so they are spared the query."""
    _thread.must_read = True


def request_finished(**_: Any) -> None:
    _thread.must_read = False
