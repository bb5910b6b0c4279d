"""A backup is a .tar.gz of manifest.json, the database, and the data folder's files under files/."""

import gzip
import os
import secrets
import shutil
import stat
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, ValidationError

from apps.core.errors import InputError
from apps.core.files import sync_folder
from apps.trials.record_files import RECORDS, UNCOMMITTED

MANIFEST, SQLITE, TABLES, FILES = "manifest.json", "overgraft.sqlite3", "tables", "files"
# The rest of a data folder is made again when it is needed.
# Not the encryption key, which would open the database's secrets, nor uploads, which are not yet masked.
KEPT = ("secret-key", "work", RECORDS, "clones", "demo", "hooks")


class Manifest(BaseModel):
    format: Literal[1] = 1
    version: str
    created_at: str
    database: Literal["sqlite", "postgresql"]
    migrations: list[tuple[str, str]]
    data_folder: str
    with_files: bool


@contextmanager
def writing(destination: Path) -> Iterator[tarfile.TarFile]:
    """The file appears whole or not at all, and only its owner can read it."""
    draft = destination.with_name(f".overgraft-{secrets.token_hex(6)}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
                yield archive
            file.flush()
            os.fsync(file.fileno())
        draft.rename(destination)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(destination.parent)


def add(archive: tarfile.TarFile, path: Path, name: PurePosixPath) -> None:
    """Work goes on meanwhile, so files may vanish."""
    if _is_left_out(name):
        return
    with suppress(FileNotFoundError):
        found = path.lstat()
        entry = tarfile.TarInfo(str(name))
        entry.mode, entry.mtime = stat.S_IMODE(found.st_mode), int(found.st_mtime)
        if stat.S_ISLNK(found.st_mode):
            entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
            archive.addfile(entry)
        elif stat.S_ISDIR(found.st_mode):
            entry.type = tarfile.DIRTYPE
            archive.addfile(entry)
            # Git writes objects before the refs to them, so copying them last leaves no ref dangling.
            for child in sorted(path.iterdir(), key=lambda each: (each.name == "objects", each.name)):
                add(archive, child, name / child.name)
        elif stat.S_ISREG(found.st_mode):
            with path.open("rb") as file:
                entry.size = os.fstat(file.fileno()).st_size
                archive.addfile(entry, file)


def unpack(source: Path, folder: Path) -> Manifest:
    try:
        with gzip.open(source) as stream:
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                _extract(archive, folder)
            stream.read()  # the checksum comes last
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValidationError:
        raise InputError("its manifest cannot be read. A newer Overgraft may have made it.", source) from None
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, FileExistsError) as error:
        raise InputError(f"this is not a whole Overgraft backup ({error}).", source) from None


def _is_left_out(name: PurePosixPath) -> bool:
    is_git_lock = name.suffix == ".lock" and not {".git", "store.git"}.isdisjoint(name.parts)
    saw_uncommitted_work = name.parts[:2] == (FILES, RECORDS) and name.suffix == UNCOMMITTED
    is_checkouts = name.parts[:2] == (FILES, "work") and name.parts[3:] == ("checkouts",)
    return is_git_lock or saw_uncommitted_work or is_checkouts


def _extract(archive: tarfile.TarFile, folder: Path) -> None:
    if (first := archive.next()) is None or first.name != MANIFEST:
        raise tarfile.ReadError("it has no manifest")
    for entry in archive:
        path = folder / entry.name
        # Resolving also shows `..`, and any link that an earlier entry made.
        if path.resolve() != path or not path.is_relative_to(folder):
            raise tarfile.ReadError(f"{entry.name} lies outside it")
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.isdir():
            path.mkdir(mode=entry.mode & 0o777 | 0o700, exist_ok=True)
        elif entry.issym():
            path.symlink_to(entry.linkname)
        elif entry.isfile() and (content := archive.extractfile(entry)):
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(entry.mode & 0o777)
            os.utime(path, (entry.mtime, entry.mtime))
