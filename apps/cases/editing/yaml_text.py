"""Edits the cases of a YAML file, so that comments, quoting and order stay as they were typed."""

from collections.abc import Mapping
from typing import Any

from apps.cases.formats import Record
from apps.core.yamledit import entries
from apps.core.yamledit.layout import KeyPath


class YamlText:
    def append(self, text: str, key: str, fields: Mapping[str, Any]) -> str:
        return entries.insert(text, [key] if key else [], [dict(fields)])

    def set(self, text: str, record: Record, name: str, value: Any) -> str:
        """None removes the field."""
        if value is None:
            return entries.remove(text, [*_path(record), name])
        return entries.set_field(text, _path(record), name, value)

    def remove(self, text: str, record: Record) -> str:
        return entries.remove(text, _path(record))


def _path(record: Record) -> KeyPath:
    return [record.key, record.index] if record.key else [record.index]
