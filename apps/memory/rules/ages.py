"""How long the lines of a store have stood unchanged."""

import re
import time
from pathlib import Path

from apps.repos.git import Git

OLD_SECONDS = 30 * 24 * 3600
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+)|^author-time (\d+)", re.MULTILINE)


def old_lines(root: Path, path: str, lines: int) -> set[int]:
    """The numbers of those over 30 days old. Without git's history, none is older than the last write."""
    limit = time.time() - OLD_SECONDS
    blame = Git(root).call("blame", "--porcelain", "--no-textconv", "--", path)
    if blame.returncode:
        file = root / path
        return set(range(1, lines + 1)) if file.exists() and file.stat().st_mtime < limit else set()
    commit, commits, old = b"", {}, set()
    for name, line, written in _BLAMED.findall(blame.stdout):
        if name:
            commit = commits[int(line)] = name
        elif int(written) < limit:
            old.add(commit)
    return {line for line, name in commits.items() if name in old}
