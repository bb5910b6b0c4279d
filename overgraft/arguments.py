"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Repo = Annotated[Path, typer.Argument(metavar="REPO", help="The repository's folder.")]
