"""Where records lie: in the data folder, in a folder for each run.

Only a run's coordinator writes them, and it shares the data folder with the web server. A record is written
before the row that names it, so a crash between the two leaves a spare file, which `sweep` removes.
"""

import hashlib
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from django.apps import apps
from pydantic import ValidationError

from apps.core.files import remove, write_atomically
from apps.core.home import data_folder
from apps.trials.models import Crash, Trial, TrialRun
from apps.trials.records import VERSION, TrialRecord, unpack

RECORDS = "records"
UNCOMMITTED = ".uncommitted"  # ends the folder of a run that saw uncommitted work, which backups leave out
DAY = 24 * 3600


def folder_of(run: TrialRun) -> Path:
    return data_folder() / RECORDS / f"{run.pk}{UNCOMMITTED if run.snapshot else ''}"


def save(run: TrialRun, packed: bytes) -> str:
    """Returns the name for the row. It comes from the content, so booking a call again adds no file."""
    name = f"{hashlib.sha256(packed).hexdigest()[:32]}.json.gz"
    write_atomically(folder_of(run) / name, packed, 0o600)
    return name


def share(name: str, source: TrialRun, run: TrialRun) -> None:
    """Gives a cached copy its record in its own run's folder, so that it lasts as long as that run's do."""
    with suppress(FileNotFoundError):  # retention has taken it
        if not (folder_of(run) / name).exists():
            save(run, (folder_of(source) / name).read_bytes())


def load(run: TrialRun, name: str) -> TrialRecord | None:
    """None when it is gone, damaged, or in a later version's format."""
    try:
        record = unpack((folder_of(run) / name).read_bytes())
    except (OSError, EOFError, zlib.error, ValidationError):
        return None
    return record if record.version <= VERSION else None


def sweep(days: int) -> None:
    """Removes the records that are older than `days`, unless that is 0, and those that no row names."""
    runs = apps.get_model("experiments", "Run").objects
    for folder in (data_folder() / RECORDS).glob("*"):
        number = folder.name.removesuffix(UNCOMMITTED)
        if not (number.isascii() and number.isdigit() and folder.is_dir()):
            continue
        if not runs.filter(pk=number).exists():
            remove(folder)
            continue
        named = {
            name
            for model in (Trial, Crash)
            for name in model.objects.filter(run=int(number)).order_by().values_list("record", flat=True)
        }
        for entry in list(os.scandir(folder)):
            # A file without a row gets a day, because its row may be about to be stored.
            kept_days = days if entry.name in named else 1
            with suppress(FileNotFoundError):
                if kept_days and time.time() - entry.stat().st_mtime > kept_days * DAY:
                    Path(entry).unlink()
        if time.time() - folder.stat().st_mtime > DAY:
            with suppress(OSError):  # unless it is empty
                folder.rmdir()
