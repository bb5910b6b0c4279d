"""A document's class as `overgraft doc` prints it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.core.text import one_line
from apps.documents.classes import DocClass, format_tags
from apps.documents.config import Settings
from apps.documents.files import open_document
from apps.documents.reading import read_class


@dataclass(frozen=True)
class Report:
    path: str
    doc_class: DocClass
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "type": self.doc_class.type or None,
            "status": self.doc_class.status or None,
            "tags": list(self.doc_class.tags),
            "warnings": self.warnings,
        }

    def as_text(self) -> str:
        found = self.doc_class
        rows = (("type", found.type), ("status", found.status), ("tags", format_tags(found.tags)))
        return "\n".join(f"{name}: {one_line(value) or '(none)'}" for name, value in rows)


def report_on(root: Path, relative: str, settings: Settings) -> Report:
    reading = read_class(open_document(root, relative).text, relative)
    return Report(relative, reading.doc_class, [*reading.warnings, *settings.warnings(reading.doc_class)])
