"""The folders that a program needs in order to run: its venv, its pyenv or nvm folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

# Scripts and `sh -c` reach for these without naming them in the command.
COMMON_INTERPRETERS = ("python3", "python", "node")
# A shared prefix such as ~/.local or ~/.cargo also holds data and credentials, so only these are bound.
PROGRAM_FOLDERS = ("bin", "lib", "lib64", "libexec", "include")
SELF_CONTAINED_SIGNS = ("pyvenv.cfg", "conda-meta", "shims")


def installations(command: Sequence[str], private: Sequence[Path]) -> list[Path]:
    """The folders that the command's program is installed in. None of them is, or holds, a `private` one."""
    named = [command[0]] if "/" not in command[0] or Path(command[0]).is_absolute() else []
    programs = filter(None, map(shutil.which, (*named, *COMMON_INTERPRETERS)))
    found = {
        path
        for program in programs
        for step in chain(Path(program).absolute(), set())
        for path in _folders(step, private)
    }
    return sorted(found)


def interpreters_of(mounts: Sequence[Path], private: Sequence[Path]) -> list[Path]:
    """The Python installations that mounted virtual environments need, since they only link to them."""
    pythons = [mount / "bin" / "python" for mount in mounts if (mount / "pyvenv.cfg").is_file()]
    return [path for python in pythons for path in installations([str(python)], private)]


def holds_any(folders: Sequence[Path], private: Sequence[Path]) -> bool:
    return any(secret.is_relative_to(folder.resolve()) for folder in folders for secret in private)


def chain(program: Path, seen: set[Path]) -> Iterator[Path]:
    """The program, each link on the way to its file, and the interpreter that its #! names."""
    if program in seen or not program.is_file():
        return
    seen.add(program)
    yield program
    if program.is_symlink():
        yield from chain(Path(os.path.normpath(program.parent / program.readlink())), seen)
    elif interpreter := _interpreter(program):
        yield from chain(interpreter, seen)
    yield from chain(program.resolve(), seen)


def _interpreter(script: Path) -> Path | None:
    try:
        with script.open("rb") as file:
            first_line = file.readline(300)
    except OSError:
        return None
    words = os.fsdecode(first_line[2:]).split() if first_line.startswith(b"#!") else []
    names = [word for word in words if not word.startswith("-") and not word.endswith("/env")]
    found = shutil.which(names[0]) if names else None
    return Path(found) if found else None


def _folders(program: Path, private: Sequence[Path]) -> list[Path]:
    prefix = program.parent.parent
    if program.parent.name not in ("bin", "shims"):
        choices = [[program.parent]]
    else:
        choices = [[prefix / name for name in PROGRAM_FOLDERS if (prefix / name).exists()]]
        if any((prefix / sign).exists() for sign in SELF_CONTAINED_SIGNS):
            choices.insert(0, [prefix])
    for folders in choices:
        if not holds_any(folders, private):
            return folders
    return [program]
