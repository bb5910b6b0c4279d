"""Tells which repository a working folder belongs to, without running git. Standard library only."""

import os
from pathlib import Path


def git_folder(cwd: str | Path) -> Path | None:
    """The .git folder that a checkout shares with its worktrees. `cwd` itself may be gone."""
    try:
        if not Path(cwd).is_absolute():
            return None
        start = Path(cwd).resolve()
        marker = next(
            (found for folder in (start, *start.parents) if (found := folder / ".git").exists()), None
        )
        if marker and marker.is_file():
            marker = marker.parent / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
            if (shared := marker / "commondir").is_file():
                marker /= os.fsdecode(shared.read_bytes()).strip()
        return marker and marker.resolve()
    except (OSError, RuntimeError, ValueError):
        return None


def is_own_run(cwd: str, data_folder: Path) -> bool:
    """Overgraft runs agents in its own checkouts, and what it tells them is not a person's words."""
    return Path(os.path.normpath(cwd)).is_relative_to(data_folder / "work")
