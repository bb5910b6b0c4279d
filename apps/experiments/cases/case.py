import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Case:
    id: str
    fields: Mapping[str, Any]  # as the file gives them
    held_out: bool = False
    line: int = field(default=0, compare=False)

    @property
    def required(self) -> bool:
        return self.fields.get("required") is True

    @property
    def input(self) -> str:
        return as_text(self.fields.get("input"))

    @property
    def answers(self) -> list[str]:
        """`expected` is one answer, or a list of which any will do."""
        expected = self.fields.get("expected")
        return [text for text in map(as_text, expected if isinstance(expected, list) else [expected]) if text]


# With no cases, the evaluator's whole run is the one trial.
WHOLE_SUITE = Case("suite", {})


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
