"""Splices JSON and JSON lines, so that all else stays as it was typed."""

import json
import re
from collections.abc import Mapping
from typing import Any

from apps.cases.formats import Record
from apps.core.json_spans import Container, container_at, list_at, without_member


class JsonText:
    def append(self, text: str, key: str, fields: Mapping[str, Any]) -> str:
        if not text.strip():
            return json.dumps([fields], indent=2, ensure_ascii=False) + "\n"
        listed = list_at(text, key)
        is_flat = bool(listed.members) and "\n" not in text[listed.members[-1].start : listed.members[-1].end]
        return _added(text, listed, "", fields, is_flat=is_flat)

    def set(self, text: str, record: Record, name: str, value: Any) -> str:
        """None removes the field."""
        case = container_at(text, self._start(text, record))
        index = next((index for index, member in enumerate(case.members) if member.key == name), None)
        is_flat = "\n" not in text[case.start : case.members[-1].end]
        if index is None:
            return _added(text, case, f"{json.dumps(name, ensure_ascii=False)}: ", value, is_flat=is_flat)
        if value is None:
            return without_member(text, case, index)
        member = case.members[index]
        return text[: member.value_start] + _dumped(value, text, member.start, is_flat) + text[member.end :]

    def remove(self, text: str, record: Record) -> str:
        return without_member(text, list_at(text, record.key), record.index)

    def _start(self, text: str, record: Record) -> int:
        return list_at(text, record.key).members[record.index].start


class JsonLinesText(JsonText):
    def append(self, text: str, key: str, fields: Mapping[str, Any]) -> str:
        gap = "\n" if text and not text.endswith("\n") else ""
        return f"{text}{gap}{json.dumps(fields, ensure_ascii=False)}\n"

    def remove(self, text: str, record: Record) -> str:
        lines = text.split("\n")
        return "\n".join(lines[: record.line - 1] + lines[record.line :])

    def _start(self, text: str, record: Record) -> int:
        return sum(len(line) + 1 for line in text.split("\n")[: record.line - 1])


def _added(text: str, container: Container, label: str, value: Any, *, is_flat: bool) -> str:
    if not container.members:
        outer = _indentation(text, container.start)
        item = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", f"\n{outer}  ")
        rest = text[container.start + 1 :].lstrip()
        return f"{text[: container.start + 1]}\n{outer}  {label}{item}\n{outer}{rest}"
    last = container.members[-1]
    gap = text[len(text[: last.start].rstrip()) : last.start] or " "
    gap = gap[max(gap.rfind("\n"), 0) :]
    return f"{text[: last.end]},{gap}{label}{_dumped(value, text, last.start, is_flat)}{text[last.end :]}"


def _dumped(value: Any, text: str, position: int, is_flat: bool) -> str:
    step = re.search(r"\n([ \t]+)\S", text)
    dumped = json.dumps(value, indent=None if is_flat or not step else step[1], ensure_ascii=False)
    return dumped.replace("\n", "\n" + _indentation(text, position))


def _indentation(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
