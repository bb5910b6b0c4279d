"""From steps to a proposal's edits, and back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from apps.agentfiles.memory.stores import Store
from apps.core.errors import InputError
from apps.core.text import Decoded, decode
from apps.memory.rules.findings import Step
from apps.memory.rules.rewriting import Editor, reverted
from apps.proposals.edits import Edit
from apps.proposals.live import read_file
from apps.repos.objects import FILE, Blob


class Files:
    """The files as they are now. Each is read once, so an edit's two sides come from the same bytes."""

    def __init__(self, root: Path, stores: Sequence[Store]) -> None:
        self._root = root
        self._kinds = {store.path: store.kind for store in stores}
        self._read: dict[str, tuple[Blob | None, Editor]] = {}

    def can(self, steps: Iterable[Step]) -> bool:
        return all(self._file(step.path)[1].can(step) for step in steps)

    def edits(self, steps: Iterable[Step]) -> list[Edit]:
        by_path = defaultdict(list)
        for step in steps:
            by_path[step.path].append(step)
        edits = []
        for path, own in by_path.items():
            blob, editor = self._file(path)
            content = editor.store.saved.encode(editor.rewritten(own))
            edits.append(Edit(path, blob, Blob(content, blob.mode if blob else FILE)))
        return [edit for edit in edits if edit.before != edit.after]

    def _file(self, path: str) -> tuple[Blob | None, Editor]:
        if path not in self._read:
            kind = self._kinds.get(path, "topic")
            try:
                blob = read_file(self._root, path)
                problem = "This is a link." if blob and not blob.is_file else ""
                store = Store(kind, path, _saved(blob, path), problem=problem)
            except InputError as error:
                blob, store = None, Store(kind, path, Decoded(""), problem=error.cause)
            self._read[path] = blob, Editor(store)
        return self._read[path]


def without_edit(edit: Edit, current: Blob | None) -> Blob | None:
    if current == edit.after:
        return edit.before
    before, after, now = (_saved(blob, edit.path) for blob in (edit.before, edit.after, current))
    text = reverted(before.text, after.text, now.text)
    if not text.strip() and (edit.before is None or current is None):
        return None
    return Blob(now.encode(text), current.mode if current else FILE)


def _saved(blob: Blob | None, path: str) -> Decoded:
    return decode(blob.content, path) if blob else Decoded("")
