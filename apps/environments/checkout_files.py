"""Writes into a checkout. Code under test has had it, so any name there may be a link to somewhere else."""

import shutil
import stat
from pathlib import Path

from apps.core.files import remove

OWN_FOLDER = ".overgraft-environment"


def cleared(checkout: Path, relative: str | Path) -> Path:
    """The path, with nothing at it and only real folders on the way to it."""
    place = checkout
    for name in Path(relative).parts[:-1]:
        place /= name
        if place.is_symlink() or not place.is_dir():
            remove(place)
            place.mkdir()
    remove(checkout / relative)
    return checkout / relative


def new_ignored_folder(checkout: Path, relative: str | Path) -> Path:
    """An empty folder that git does not list, whatever the project's own rules are."""
    folder = cleared(checkout, relative)
    folder.mkdir()
    (folder / ".gitignore").write_text("*\n")
    return folder


def write_script(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    path.chmod(0o755)


def mirror(shared: Path, folder: Path, largest_copy: int) -> None:
    """A writable twin of a read-only folder: large files are links, and small ones copies of equal age."""
    folder.mkdir(exist_ok=True)
    for entry in shared.iterdir() if shared.is_dir() else ():
        twin, status = folder / entry.name, entry.lstat()
        if stat.S_ISDIR(status.st_mode):
            mirror(entry, twin, largest_copy)
        elif stat.S_ISREG(status.st_mode) and status.st_size <= largest_copy:
            shutil.copy2(entry, twin)
            twin.chmod(status.st_mode | stat.S_IWUSR)
        else:
            twin.symlink_to(entry)
