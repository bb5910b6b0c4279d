"""Folders sent to a remote sandbox and brought back. What comes back is untrusted."""

import os
import shutil
import tarfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from apps.core.errors import WorkError
from apps.core.files import remove

MOST_BYTES = 4 * 1024**3
MOST_FILES = 1_000_000
LARGEST_COMPARED = 16 * 1024**2


def pack(folders: Mapping[str, Path], archive: IO[bytes], hidden: Collection[Path] = ()) -> None:
    """`folders` maps each place in the sandbox to what it is filled from. `hidden` places are left out."""

    def unless_hidden(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if Path("/", member.name) in hidden else member

    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        for place, source in folders.items():
            tar.add(source.resolve(), place.lstrip("/"), filter=unless_hidden)
    archive.seek(0)


def mirror(archive: IO[bytes], folder: Path) -> None:
    """Makes `folder` equal to the archive. Equal files stay untouched, so git need not reread them."""
    root, seen, size = folder.resolve(), set[Path](), 0
    try:
        with tarfile.open(fileobj=archive, mode="r|gz") as tar:
            for member in tar:
                size += member.size
                if size > MOST_BYTES or len(seen) > MOST_FILES:
                    raise WorkError("The command left more files than can be brought back from the sandbox.")
                path = _place(member, root)
                if path != root and _write(tar, member, path):
                    seen.add(path)
    except (tarfile.TarError, EOFError, OSError, ValueError) as error:
        raise WorkError(f"The files cannot be brought back from the sandbox: {error}") from None
    for parent, folders, files in os.walk(root):
        for name in (*folders, *files):
            if Path(parent, name) not in seen:
                remove(Path(parent, name))


def _place(member: tarfile.TarInfo, root: Path) -> Path:
    name = PurePosixPath(member.name)
    path = root / name
    if name.is_absolute() or ".." in name.parts or path.parent.resolve() != path.parent:
        raise ValueError(f"{member.name!r} leads outside its folder")
    return path


def _write(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> bool:
    """Writes one member of the archive. Returns False for a device or a pipe, which is skipped."""
    is_link = path.is_symlink()
    if member.isdir():
        if is_link or not path.is_dir():
            remove(path)
            path.mkdir()
    elif member.issym():
        if not is_link or os.readlink(path) != member.linkname:  # noqa: PTH115  # Path would respell it
            remove(path)
            path.symlink_to(member.linkname)
    elif member.isfile() and (content := tar.extractfile(member)):
        start = content.read(LARGEST_COMPARED)
        if is_link or not path.is_file() or path.stat().st_size != member.size or path.read_bytes() != start:
            remove(path)
            with path.open("xb") as file:
                file.write(start)
                shutil.copyfileobj(content, file)
        if (path.stat().st_mode ^ member.mode) & 0o100:
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    else:
        return False
    return True
