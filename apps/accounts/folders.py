"""The folders under which repositories may be registered."""

import os
from collections.abc import Iterable
from pathlib import Path

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import AllowedFolder
from apps.core.errors import InputError
from apps.core.home import data_folder


def listed() -> list[str]:
    return list(AllowedFolder.objects.values_list("path", flat=True))


@transaction.atomic
def allow(location: str, by: str) -> str:
    folder = _real(location)
    if not os.path.isdir(folder) or not str(folder).isprintable():  # noqa: PTH112  # it never raises
        raise InputError("there is no such folder.", location)
    if AllowedFolder.objects.get_or_create(path=str(folder))[1]:
        audit.record("folder allowed", by, str(folder))
    return str(folder)


@transaction.atomic
def disallow(location: str, by: str) -> None:
    path = next((each for each in listed() if each in (location, str(_real(location)))), None)
    if path is None:
        raise InputError("this is not one of the allowed folders.", location)
    AllowedFolder.objects.filter(path=path).delete()
    audit.record("folder disallowed", by, path)


def covers(allowed: Iterable[str], location: str | Path) -> bool:
    """By where the path really leads. The example and the clones are Overgraft's own, and always allowed."""
    real = _real(location)
    own = (data_folder() / "demo", data_folder() / "clones")
    return any(real.is_relative_to(folder) for folder in (*map(Path, allowed), *own))


def require(location: str | Path) -> None:
    allowed = listed()
    if allowed and not covers(allowed, location):
        raise InputError(
            f"this leads outside the folders where repositories may be: {', '.join(allowed)}. "
            "An admin can allow another on the Folders page, or with `overgraft folder add`.",
            location,
        )


def _real(location: str | Path) -> Path:
    try:
        return Path(os.path.realpath(Path(location).expanduser()))
    except (OSError, RuntimeError, ValueError):
        raise InputError("there is no such folder.", location) from None
