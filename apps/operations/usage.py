"""What fills the disk."""

import os
import secrets
import shutil
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.utils import timezone

from apps.core.files import write_atomically
from apps.core.home import models_folder
from apps.operations.models import DataFolder

PARTS = {
    "Checkouts": ("work/*/checkouts",),
    "Test environments": ("environments",),
    "Commits under test": ("work/*/store.git", "snapshots"),
    "Records of trials": ("records",),
    "Clones": ("clones", "demo"),
    "Logs": ("overgraft.log", "logs"),
    "Backups": ("backups",),
}


def measure(folder: Path) -> None:
    parts = [
        (label, _size(path for pattern in patterns for path in folder.glob(pattern)))
        for label, patterns in PARTS.items()
    ]
    disk = shutil.disk_usage(folder)
    found = {
        "host": socket.gethostname(),
        "path": str(folder),
        "parts": [*parts, ("Models", _size([models_folder()]))],
        "free_bytes": disk.free,
        "disk_bytes": disk.total,
        "measured_at": timezone.now(),
    }
    DataFolder.objects.update_or_create(identity=_identity(folder), defaults=found)


def _identity(folder: Path) -> str:
    path = folder / "identity"
    if not path.exists():
        write_atomically(path, secrets.token_hex(16).encode())
    return path.read_text()[:32]


def _size(paths: Iterable[Path]) -> int:
    total = 0
    for path in paths:
        below = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
        for file in below if path.is_dir() else [path]:
            with suppress(OSError):  # a run may be changing it
                total += file.lstat().st_size
    return total
