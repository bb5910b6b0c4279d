from pathlib import Path
from typing import Annotated

import typer

from overgraft.bootstrap import database_failures, load_django, start_django
from overgraft.output import JsonFlag, report


def register(app: typer.Typer) -> None:
    app.command()(backup)
    app.command()(restore)


def backup(
    place: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE_OR_FOLDER]", help="By default, `backups` in the data folder."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save the database and the data folder in one file. The server may keep running."""
    start_django(migrate=False)
    from apps.operations.backups.making import back_up, destination_for

    with database_failures():
        path = back_up(destination_for(place))
    report({"path": str(path), "bytes": path.stat().st_size}, str(path), as_json=as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `overgraft backup` or an upgrade made.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Set the present data aside, and restore in its place.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Bring a backup back. Overgraft must be stopped."""
    from apps.operations import occupancy

    occupancy.take_alone()
    load_django()
    from apps.operations.backups import restoring

    with database_failures():
        restored = restoring.restore(file.expanduser(), replace=replace)
    made, aside = restored.manifest.created_at, restored.set_aside and str(restored.set_aside)
    text = f"Restored the backup of {made}." + (f"\nWhat it replaced is in {aside}" if aside else "")
    report({"created_at": made, "set_aside": aside}, text, as_json=as_json)
