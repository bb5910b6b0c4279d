"""Plans an approval or its undoing. Every conflict is found here, before anything is written."""

import time
from collections.abc import Sequence
from pathlib import Path

from apps.core.errors import WorkError
from apps.proposals.edits import Edit
from apps.proposals.live import Follower, read_file
from apps.proposals.plan import Move, Plan
from apps.proposals.threeway import ConflictError, reapply
from apps.repos import confined
from apps.repos.git import Git
from apps.repos.identity import identity
from apps.repos.objects import Blob, load_entries, read_blobs, write_commit

UNFINISHED = {
    "MERGE_HEAD": "a merge is under way",
    "CHERRY_PICK_HEAD": "a cherry-pick is under way",
    "REVERT_HEAD": "a revert is under way",
    "rebase-merge": "a rebase is under way",
    "rebase-apply": "a rebase is under way",
    "index.lock": "another git command holds its index.lock",
}
SET_ASIDE = "Commit, stash or discard your changes to that file, then try again."


def plan_writes(root: Path, edits: Sequence[Edit]) -> Plan:
    """Each file must be exactly as it was when the change was proposed."""
    for edit in edits:
        if read_file(root, edit.path) != edit.before:
            raise ConflictError(f"{edit.path} has changed since this was proposed. Nothing was changed.")
    return Plan(edits)


def plan_unwrites(root: Path, edits: Sequence[Edit], follower: Follower | None = None) -> Plan:
    """Takes the edits back, keeping whatever was written to the files since."""
    files = []
    for edit in edits:
        current = read_file(root, edit.path)
        if follower:
            restored = follower.revert(edit, current)
        else:
            restored = reapply(
                edit.reversed(), current, rival="a later edit", remedy="Take the change out by hand."
            )
        files.append(Edit(edit.path, current, restored))
    return Plan(files)


def plan_commit(
    git: Git, edits: Sequence[Edit], *, message: str, remedy: str, base: str = "", tip: str = ""
) -> Plan:
    """Commits `edits` onto HEAD. Where they are the commits from `base` to `tip`, those join its history."""
    _require_calm(git)
    head = git.text("rev-parse", "HEAD")
    current = read_blobs(git, head, (edit.path for edit in edits))
    merged = {
        edit.path: reapply(edit, current.get(edit.path), rival="a later commit", remedy=remedy)
        for edit in edits
    }
    landing = [
        Edit(path, current.get(path), blob) for path, blob in merged.items() if blob != current.get(path)
    ]
    staged, files = _staged_edits(git, landing), [_working_edit(git, edit) for edit in landing]
    if head == base:
        new = tip
    elif landing:
        # After a rebase, a second parent would bring the abandoned commits back.
        joins = bool(tip) and git.is_ancestor(base, head) and not git.is_ancestor(tip, head)
        parents = [head, tip] if joins else [head]
        new = write_commit(git, parents, merged, message=message, time=int(time.time()), author=identity(git))
    else:
        new = head
    return Plan(files, staged, Move(git.ask("symbolic-ref", "--quiet", "HEAD") or "HEAD", head, new))


def _require_calm(git: Git) -> None:
    for name, trouble in UNFINISHED.items():
        if git.private_path(name).exists():
            raise WorkError(f"In {git.folder}, {trouble}. Nothing was changed. Finish it, then try again.")


def _staged_edits(git: Git, landing: Sequence[Edit]) -> list[Edit]:
    entries = {}
    for row in (
        git.names("ls-files", "--stage", "-z", "--", *(edit.path for edit in landing)) if landing else []
    ):
        facts, path = row.split("\t", 1)
        mode, name, stage = facts.split()
        if stage != "0":
            raise ConflictError(f"{path} has an unresolved conflict. Nothing was changed. Resolve it first.")
        entries[path] = (mode, name)
    staged = load_entries(git, entries)
    return [_over_uncommitted(edit, staged.get(edit.path)) for edit in landing]


def _working_edit(git: Git, edit: Edit) -> Edit:
    current = confined.read_blob(git.folder, edit.path)
    if current != edit.before or current is None:
        # The checkout may hold another form of the same content, such as CRLF for LF.
        converted = Edit(
            edit.path, *(_checked_out(git, edit.path, side) for side in (edit.before, edit.after))
        )
        if current is None or _has_crlf(current) == _has_crlf(converted.before):
            edit = converted
    return _over_uncommitted(edit, current)


def _over_uncommitted(edit: Edit, current: Blob | None) -> Edit:
    return Edit(edit.path, current, reapply(edit, current, rival="your uncommitted work", remedy=SET_ASIDE))


def _checked_out(git: Git, path: str, blob: Blob | None) -> Blob | None:
    if blob is None:
        return None
    name = git.text("hash-object", "-w", "--stdin", stdin=blob.content)
    return Blob(git.run("cat-file", "--filters", f"--path={path}", name), blob.mode)


def _has_crlf(blob: Blob | None) -> bool:
    return blob is not None and b"\r\n" in blob.content
