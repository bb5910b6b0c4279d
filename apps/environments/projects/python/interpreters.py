"""Chooses among this machine's Pythons. Old code and old test tools often fail on a newer one."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

OLDEST_MINOR = 8  # uv installs into no older Python


@dataclass(frozen=True)
class Interpreter:
    path: Path
    minor: int


def supported_from(minor: int) -> date:
    """When most packages had caught up with Python 3.minor. One has come out each October since 3.8."""
    return date(2012 + minor, 4, 1)


def choose_interpreter(requires_python: str, pinned: str, day: date) -> Interpreter | None:
    """The user's usual Python if it suits the commit, and otherwise the one nearest to the commit's time."""
    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        allowed = SpecifierSet()
    found = [
        each for each in installed() if f"3.{each.minor}.0" in allowed or f"3.{each.minor}.99" in allowed
    ]
    named = [each for each in found if re.match(rf"3\.{each.minor}\b", pinned.strip())]
    in_time = [each for each in found if supported_from(each.minor) <= day]
    if named:
        return named[0]
    if found and found[0] in in_time:
        return found[0]
    if in_time:
        return max(in_time, key=lambda each: each.minor)
    return min(found, key=lambda each: each.minor, default=None)


def installed() -> list[Interpreter]:
    """The user's usual one comes first."""
    return _installed(os.environ.get("PATH", os.defpath), Path.home())


@cache
def _installed(search_path: str, home: Path) -> list[Interpreter]:
    folders = [*_usual_folder(search_path)]
    for folder in map(Path, search_path.split(os.pathsep)):
        # pyenv's shims stand for every version, but run only the chosen one.
        folders += sorted(folder.parent.glob("versions/*/bin")) if folder.name == "shims" else [folder]
    folders += sorted(home.glob(".local/share/uv/python/cpython-*/bin"))
    folders.append(Path(sys.base_prefix, "bin"))
    found = {}
    for program in (path for folder in folders if folder.is_absolute() for path in folder.glob("python3.*")):
        minor = program.name.removeprefix("python3.")
        if minor.isdigit() and int(minor) >= OLDEST_MINOR and os.access(program, os.X_OK):
            found[program.resolve()] = Interpreter(program.resolve(), int(minor))
    return list(found.values())


def _usual_folder(search_path: str) -> list[Path]:
    """Where `python3` really is, behind any shim or virtual environment."""
    program = shutil.which("python3", path=search_path)
    if program:
        with suppress(OSError, subprocess.SubprocessError):
            command = [program, "-I", "-S", "-c", "import sys; print(sys.executable)"]
            answer = subprocess.run(command, capture_output=True, text=True, cwd="/", timeout=30, check=True)
            return [Path(answer.stdout.strip()).resolve().parent]
    return []
