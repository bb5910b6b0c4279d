"""Every write that a decision needs, worked out in advance and then made whole or not at all."""

import base64
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from apps.core.errors import WorkError
from apps.core.files import finish_linked_write, has_other_names, remove_drafts
from apps.proposals.edits import Edit, edits_between
from apps.proposals.live import read_file, write_file
from apps.proposals.threeway import ConflictError, reapply
from apps.repos import index
from apps.repos.git import Git
from apps.repos.objects import Blob, changed_paths, read_blobs

WRITERS = 32  # each write waits for the disk twice, and a file system commits those that wait together


@dataclass(frozen=True)
class Move:
    ref: str
    old: str
    new: str


@dataclass(frozen=True)
class Plan:
    files: Sequence[Edit]
    staged: Sequence[Edit] = ()
    move: Move | None = None
    marks: index.Marks = field(default_factory=dict)  # so that an entry that is put back gets its own again

    def to_json(self) -> dict[str, Any]:
        return {
            "files": [_pack(edit) for edit in self.files],
            "staged": [_pack(edit) for edit in self.staged],
            "move": self.move and [self.move.ref, self.move.old, self.move.new],
            "marks": self.marks,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Plan":
        files, staged = ([_unpack(*row) for row in stored[part]] for part in ("files", "staged"))
        return cls(files, staged, stored["move"] and Move(*stored["move"]), stored.get("marks", {}))


class HalfDoneError(WorkError):
    """The plan could be neither finished nor taken back."""


def carry_out(root: Path, plan: Plan) -> None:
    """The branch moves last, as in git's own merge.

    Were it first, a crash would leave the old files under the new commit, and the owner's next
    `git commit -a` would take the change out again without anyone noticing.
    """
    git = Git(root)
    try:
        if moved_on := _write(root, plan.files):
            raise WorkError(f"{moved_on[0]} was changed at that very moment. Nothing was changed; try again.")
        _stage(git, plan.staged, plan.marks)
        if plan.move:
            git.run("update-ref", "-m", "overgraft", plan.move.ref, plan.move.new, plan.move.old)
    except (WorkError, OSError) as error:
        try:
            _take_back(root, plan)
        except (WorkError, OSError):
            raise HalfDoneError(
                f"The files were only partly written. Overgraft finishes them as soon as it can: {error}"
            ) from error
        raise


def finish_interrupted(root: Path, plan: Plan) -> bool:
    """Completes a plan around what was edited since, or else takes it back. Says whether it stands."""
    git, move = Git(root), plan.move
    for folder in {(root / edit.path).parent for edit in plan.files}:
        remove_drafts(folder)
    for edit in plan.files:
        finish_linked_write(root / edit.path)
    if move is None:
        stands = _write_the_rest(root, plan)
    else:
        place = git.ask("symbolic-ref", "--quiet", "HEAD") or "HEAD", git.commit_at("HEAD")
        if place in ((move.ref, move.old), (move.ref, move.new)) and _write_the_rest(root, plan):
            # Git outlives a killed parent, so it may be about to make this move. Only one of the two can.
            git.ask("update-ref", "-m", "overgraft", move.ref, move.new, move.old)
        stands = _has_landed(git, move)
    if not stands:
        _take_back(root, plan)
    return stands


def _write_the_rest(root: Path, plan: Plan) -> bool:
    git = Git(root)
    in_index = index.read_staged(git, index.read_entries(git, [edit.path for edit in plan.staged]))
    try:
        files = [_rebased(edit, read_file(root, edit.path)) for edit in plan.files]
        staged = [_rebased(edit, in_index.get(edit.path)) for edit in plan.staged]
    except ConflictError:
        return False
    if _write(root, files):
        return False
    _stage(git, staged, plan.marks)
    return True


def _rebased(edit: Edit, current: Blob | None) -> Edit:
    if _lacks_only_mode(edit, current):
        return edit
    return Edit(edit.path, current, reapply(edit, current, rival="a later edit", remedy=""))


def _has_landed(git: Git, move: Move) -> bool:
    """The branch has the commit, and no later one has put the old text back."""
    if not git.is_ancestor(move.new, move.ref):
        return False
    edits = edits_between(git, move.old, move.new)
    at_tip = read_blobs(git, move.ref, (edit.path for edit in edits))
    for edit in edits:
        with suppress(ConflictError):  # a later commit has changed the new lines again
            if _rebased(edit, at_tip.get(edit.path)).after != at_tip.get(edit.path):
                return False
    return True


def _take_back(root: Path, plan: Plan) -> None:
    """Whatever the owner has edited or committed since is left as it is."""
    git = Git(root)
    committed = set(changed_paths(git, plan.move.old, "HEAD")) if plan.move else set()
    _write(root, [edit.reversed() for edit in plan.files if edit.path not in committed])
    _stage(git, [edit.reversed() for edit in plan.staged if edit.path not in committed], plan.marks)


def _write(root: Path, edits: Sequence[Edit]) -> list[str]:
    """Returns the files that were neither as expected nor already written."""
    # A deletion also removes the folders that it empties, so none may run beside a write.
    # Nor may a write to a hard link, which another of the files may share.
    is_few = len(edits) <= WRITERS
    alone = {edit.path for edit in edits if is_few or edit.after is None or has_other_names(root / edit.path)}
    in_turn = [edit for edit in edits if edit.path in alone]
    at_once = [edit for edit in edits if edit.path not in alone]
    write = partial(_write_one, root)
    with ThreadPoolExecutor(WRITERS) as pool:
        written = [*map(write, in_turn), *pool.map(write, at_once)]
    return [edit.path for edit, done in zip([*in_turn, *at_once], written, strict=True) if not done]


def _write_one(root: Path, edit: Edit) -> bool:
    current = read_file(root, edit.path)
    if current == edit.after:
        return True
    if current == edit.before or _lacks_only_mode(edit, current):
        write_file(root, edit.path, edit.after)
        return True
    return False


def _lacks_only_mode(edit: Edit, current: Blob | None) -> bool:
    """A file's mode is set after its content, and a kill can come between the two."""
    return current is not None and edit.after is not None and current.content == edit.after.content


def _stage(git: Git, edits: Sequence[Edit], marks: index.Marks) -> None:
    """Changes only the entries that are still as the edits expect them."""
    entries = index.read_entries(git, [edit.path for edit in edits])
    staged = index.read_staged(git, entries)
    due = {edit.path: edit.after for edit in edits if staged.get(edit.path) == edit.before != edit.after}
    index.stage(git, due, {**marks, **{path: entry.marks for path, entry in entries.items()}})


def _pack(edit: Edit) -> list[Any]:
    sides = (edit.before, edit.after)
    return [edit.path, *(blob and [base64.b64encode(blob.content).decode(), blob.mode] for blob in sides)]


def _unpack(path: str, *sides: list[str] | None) -> Edit:
    before, after = (Blob(base64.b64decode(side[0]), side[1]) if side else None for side in sides)
    return Edit(path, before, after)
