"""Arguments that several commands share, and what they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from apps.core.errors import InputError
from overgraft.bootstrap import local_user, start_django

if TYPE_CHECKING:
    from django.db.models import Model

    from apps.repos.models import Repository

Repo = Annotated[Path, typer.Argument(metavar="REPO", help="The repository's folder.")]
Stored = TypeVar("Stored", bound="Model")


def registered(repo: Path) -> "Repository":
    """It starts Django, so call it before importing anything that has models."""
    start_django()
    from apps.repos.registry import register_path

    return register_path(repo, local_user())


def numbered(model: type[Stored], number: int, command: str) -> Stored:
    """The row that `overgraft COMMAND list` shows under that number."""
    row = model._default_manager.filter(pk=number).first()
    if row is None:
        raise InputError(f"There is no {command} {number}. `overgraft {command} list` shows them.")
    return row
