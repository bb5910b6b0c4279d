"""Tells a restore whether anything is using the data folder."""

import fcntl
import os

from apps.core.errors import InputError
from apps.core.home import create_data_folder


def join() -> None:
    """Holds until the process ends. It waits for a restore that is under way."""
    fcntl.flock(_open(), fcntl.LOCK_SH)


def take_alone() -> None:
    try:
        fcntl.flock(_open(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            "Overgraft is running on this data folder. Stop it first. Nothing was changed."
        ) from None


def _open() -> int:
    folder = create_data_folder() / "locks"
    folder.mkdir(exist_ok=True)
    return os.open(folder / "in-use", os.O_RDWR | os.O_CREAT, 0o666)
