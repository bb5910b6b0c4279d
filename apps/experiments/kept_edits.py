"""What a run keeps of the change in its snapshot, so that its page outlasts the snapshot."""

from base64 import b64decode, b64encode
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pathspec import GitIgnoreSpec

from apps.core.secrets import mask_keys
from apps.core.text import storable
from apps.experiments.models import Run
from apps.proposals.edits import Edit
from apps.repos.git import Git
from apps.repos.objects import Blob, changed_paths, read_blobs, tree_entries
from apps.targets.schema import Target

AGENT_FILES = ("SKILL.md", "CLAUDE.md", "AGENTS.md")
LARGEST_KEPT = 1_000_000  # bytes


@dataclass(frozen=True)
class KeptEdit:
    edit: Edit
    is_shown: bool  # otherwise its sides are empty, and tell only whether the file was there


def subjects(target: Target) -> GitIgnoreSpec:
    """The files whose content a comparison's page may show, besides the model's instructions."""
    return GitIgnoreSpec.from_lines([*target.editable, *AGENT_FILES])


def to_keep(
    git: Git, base: str, other: str, target: Target, tracked: Collection[str]
) -> list[dict[str, Any]]:
    """A working tree can hold anything, such as keys in a file that git was never told to ignore.

    So a file that is not `tracked` is kept only if it is Markdown, however wide `editable` is.
    """
    paths, is_subject = changed_paths(git, base, other), subjects(target).match_file
    shown = [
        path
        for path in paths
        if path == target.evaluator.instructions
        or (is_subject(path) and (path in tracked or path.lower().endswith((".md", ".mdc"))))
    ]
    entries = [tree_entries(git, "--full-tree", commit) for commit in (base, other)]
    contents = [read_blobs(git, commit, shown) for commit in (base, other)]
    rows = []
    for path in paths:
        blobs = [side[path] for side in contents if path in side]
        is_shown = bool(blobs) and all(len(blob.content) <= LARGEST_KEPT for blob in blobs)
        before, after = (
            _stored(read[path] if is_shown else Blob(b"")) if path in listed else None
            for listed, read in zip(entries, contents, strict=True)
        )
        rows.append({"path": storable(path), "before": before, "after": after, "is_shown": is_shown})
    return rows


def kept_by(run: Run) -> list[KeptEdit]:
    return [
        KeptEdit(Edit(row["path"], _loaded(row["before"]), _loaded(row["after"])), row["is_shown"])
        for row in run.diffs
    ]


def _stored(blob: Blob) -> list[str]:
    # Latin-1 gives every byte back as it was, whatever the file's real encoding.
    content = mask_keys(blob.content.decode("latin-1")).encode("latin-1")
    return [blob.mode, b64encode(content).decode()]


def _loaded(stored: list[str] | None) -> Blob | None:
    return Blob(b64decode(stored[1]), stored[0]) if stored else None
