"""Finds a repository's transcripts in the agents' own folders."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from apps.activity.agents import CLAUDE, CODEX, COPILOT
from apps.activity.checkouts import git_folder, is_own_run
from apps.activity.transcripts.reading import Head, read_head
from apps.core.errors import InputError
from apps.core.home import data_folder
from apps.repos.git import Git

HOMES = {
    CLAUDE: ("CLAUDE_CONFIG_DIR", ".claude"),
    CODEX: ("CODEX_HOME", ".codex"),
    COPILOT: ("COPILOT_HOME", ".copilot"),
}
PATTERNS = {
    CLAUDE: ("projects/*/*.jsonl", "projects/*/*/subagents/**/*.jsonl"),
    CODEX: ("sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*"),
    COPILOT: ("session-state/*/events.jsonl", "session-state/*.jsonl"),
}


def agent_home(agent: str) -> Path:
    variable, default = HOMES[agent]
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def transcript_files() -> Iterator[Path]:
    for agent, patterns in PATTERNS.items():
        for pattern in patterns:
            yield from agent_home(agent).glob(pattern)


def session_files(agent: str, session_id: str, transcript: str) -> list[Path]:
    """For a hook event. Copilot's last event names no transcript, and Claude's sub-agents have their own."""
    if transcript:
        path = Path(transcript)
        return [path, *sorted((path.parent / path.stem / "subagents").glob("**/*.jsonl"))]
    return [agent_home(agent) / "session-state" / Path(session_id).name / "events.jsonl"]


def belonging(root: Path, paths: Iterable[Path], check: Callable[[], None]) -> list[tuple[Path, Head]]:
    """Goes by the recorded working folder: the names of the agents' folders are ambiguous.

    Oldest first, so that a conversation keeps the rows that its forks copied.
    """
    own = git_folder(root)
    listing = Git(root).text("worktree", "list", "--porcelain").splitlines()
    worktrees = [Path(line.removeprefix("worktree ")) for line in listing if line.startswith("worktree ")]
    gone = [worktree for worktree in worktrees if not worktree.exists()]
    found = []
    for path in paths:
        check()
        try:
            head, changed = read_head(path), path.stat().st_mtime
        except (InputError, OSError):
            continue  # not a transcript, or one that has no conversation yet
        inside = git_folder(head.cwd) == own or any(map(Path(head.cwd).is_relative_to, gone))
        if inside and not is_own_run(head.cwd, data_folder()):
            found.append((head.started_at, changed, path, head))
    return [(path, head) for *_, path, head in sorted(found, key=lambda entry: entry[:3])]
