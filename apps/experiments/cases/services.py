"""Adds, changes and removes cases in a repository's own files, when a person asks."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from apps.core.errors import InputError
from apps.core.files import write_atomically
from apps.core.text import read_bytes
from apps.experiments.cases.case import Case
from apps.experiments.cases.editing.document import Document
from apps.experiments.cases.editing.house_style import in_style
from apps.experiments.cases.reading import SIZE_LIMIT, NoCasesError, cases_so_far, parse_cases
from apps.experiments.config.schema import CONFIG_PATH, Target
from apps.experiments.grading.faults import case_fault
from apps.repos.confined import inside
from apps.repos.models import Repository


def add_case(repository: Repository, target: Target, fields: Mapping[str, Any]) -> Case:
    """`fields` use Overgraft's names, and are written in the file's own. The file is made if need be."""
    return add_cases(repository, target, [fields])[0]


def add_cases(repository: Repository, target: Target, new: Sequence[Mapping[str, Any]]) -> list[Case]:
    """All of them or none."""
    with repository.lock():
        edit = Edit(repository.root, target)
        for fields in new:
            if not fields:
                raise InputError("The case is empty.")
            is_trigger = "should_trigger" in fields
            alike = [case for case in edit.before if (case.should_trigger is not None) == is_trigger]
            like = (alike or edit.before)[-1] if edit.before else None
            document = edit.document(like.origin.file if like else edit.path)
            ids = [case.id for case in edit.after()]
            document.append(in_style(fields, like, edit.written(like), ids) if like else fields, like)
        return edit.save()


def change_case(
    repository: Repository, target: Target, case_id: str, seen: str, changes: Mapping[str, Any]
) -> None:
    """`changes` use the file's own names, and None removes one. `seen` is the case's `fingerprint`."""
    with repository.lock():
        edit = Edit(repository.root, target)
        case = edit.find(case_id, seen)
        document = edit.document(case.origin.file)
        document.change(document.position_of(case), changes)
        edit.save()


def remove_case(repository: Repository, target: Target, case_id: str, seen: str) -> None:
    with repository.lock():
        edit = Edit(repository.root, target)
        case = edit.find(case_id, seen)
        document = edit.document(case.origin.file)
        document.remove(document.position_of(case))
        edit.save()


def fingerprint(case: Case) -> str:
    return hashlib.sha256(json.dumps(case.fields, sort_keys=True).encode()).hexdigest()


class Edit:
    """Edits to a target's cases file and the files that it includes, held until they all read back well."""

    def __init__(self, root: Path, target: Target) -> None:
        if target.cases is None:
            raise InputError(
                "this target has no `cases`. Name a file, such as evals/cases.jsonl.", CONFIG_PATH
            )
        self._root, self._target, self.path = root, target, target.cases
        self._documents: dict[str, Document] = {}
        self.before = cases_so_far(root, self.path)

    def find(self, case_id: str, seen: str | None = None) -> Case:
        case = next((case for case in self.before if case.id == case_id), None)
        if case is None or seen not in (None, fingerprint(case)):
            raise InputError(
                "the case has changed or gone since this page showed it. Open it again.", self.path
            )
        return case

    def document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = Document(self._saved(path), path)
        return self._documents[path]

    def written(self, case: Case) -> dict[str, Any]:
        """The case as its file has it."""
        document = Document(self._saved(case.origin.file), case.origin.file)
        return dict(document.records[document.position_of(case)].data)

    def after(self) -> list[Case]:
        edited = {path: document.content for path, document in self._documents.items()}
        content = edited.get(self.path, self._saved(self.path))
        try:
            return parse_cases(content, self.path, root=self._root, edited=edited)
        except NoCasesError:
            return []

    def save(self) -> list[Case]:
        """Returns the cases that are new or changed."""
        known = {*map(fingerprint, self.before)}
        touched = [case for case in self.after() if fingerprint(case) not in known]
        for case in [] if self._target.evaluator.command else touched:
            if fault := case_fault(case, self._target.evaluator.template):
                raise InputError(f"Nothing was written: {fault}")
        for path, document in self._documents.items():
            if document.content != self._saved(path):
                write_atomically(inside(self._root, path), document.content)
        return touched

    def _saved(self, path: str) -> bytes:
        file = inside(self._root, path)
        return read_bytes(file, path, limit=SIZE_LIMIT) if file.exists() else b""
