"""Encrypts the secrets that Overgraft must store whole, so that the database and its backups hold none.

The key is OVERGRAFT_SECRET_KEY where that is set, or else a file of its own in the data folder. It is
never the generated `secret-key`, because backups pack that file beside the database.
"""

import base64
import hmac
from typing import TYPE_CHECKING

from django.conf import settings

from apps.core.errors import WorkError
from apps.core.home import data_folder, generated_key

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_FILE = "encryption-key"


class WrongKeyError(WorkError):
    """A stored secret was encrypted with a key that this installation does not have."""


def encrypt(text: str) -> str:
    key = settings.CONFIGURED_SECRET_KEY or generated_key(KEY_FILE)
    return _fernet(key).encrypt(text.encode()).decode()


def decrypt(encrypted: str) -> str:
    """The key file is tried too, so that setting OVERGRAFT_SECRET_KEY later loses nothing."""
    from cryptography.fernet import InvalidToken

    path = data_folder() / KEY_FILE
    keys = [settings.CONFIGURED_SECRET_KEY, generated_key(KEY_FILE) if path.exists() else ""]
    for key in filter(None, keys):
        try:
            return _fernet(key).decrypt(encrypted).decode()
        except InvalidToken:
            continue
    raise WrongKeyError(
        "It was encrypted with another key, and backups hold none. "
        f"Bring back the earlier OVERGRAFT_SECRET_KEY, or the earlier {path}."
    )


def _fernet(key: str) -> "Fernet":
    from cryptography.fernet import Fernet  # slow to import, and most commands never need it

    # The configured key also signs sessions, so this use gets a key that is derived from it.
    derived = hmac.digest(key.encode(), b"overgraft stored secrets", "sha256")
    return Fernet(base64.urlsafe_b64encode(derived))
