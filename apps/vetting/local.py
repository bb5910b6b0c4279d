"""Vetting of paths on this machine, with no database and no registered repository."""

import os
from collections.abc import Sequence
from pathlib import Path

from apps.core.errors import InputError
from apps.core.text import read_bytes
from apps.vetting.errors import RefusedInputError
from apps.vetting.imports import MOST_JSON_BYTES, read_sarif, read_suppressions
from apps.vetting.skill.assess import assess
from apps.vetting.skill.files import read_skill
from apps.vetting.verdict import Assessment


def assess_paths(
    skill: Path | None, notes: str, sarif: Sequence[Path], suppressions: Path | None
) -> tuple[Assessment, str]:
    """Also gives the skill's folder for SARIF: from the root of its repository, if it has one."""
    real = Path(os.path.realpath(skill)) if skill else None
    root = next((each for each in (real, *real.parents) if (each / ".git").exists()), None) if real else None
    files = read_skill(skill, root) if skill else None
    scans = [scan for path in sarif for scan in read_sarif(_json_bytes(path), str(path))]
    accepted = []
    if suppressions:
        if files and Path(os.path.realpath(suppressions)).is_relative_to(files.folder):
            cause = "a skill may not excuse itself. Keep suppressions outside its folder."
            raise RefusedInputError("invalid_suppressions", cause, suppressions)
        accepted = read_suppressions(_json_bytes(suppressions), str(suppressions))
    folder = files.folder.relative_to(root).as_posix() if files and root else ""
    return assess(files, notes, scans, accepted), folder


def _json_bytes(path: Path) -> bytes:
    try:
        return read_bytes(path, path, limit=MOST_JSON_BYTES)
    except InputError as error:
        raise RefusedInputError("unreadable_input", error.cause, path) from None
