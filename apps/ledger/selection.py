"""The filters and the order of the ledger's table, as the URL states them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from apps.ledger.rows import Row

UNNAMED_TARGET = "[]"  # an empty value means every target, and no name can hold a bracket
NEWEST_FIRST = "-line"
SORT_KEYS = ("line", "status", "score", "delta", "cost_usd", "failure_class", "description")


@dataclass(frozen=True)
class Selection:
    status: str = ""
    target: str | None = None
    failure_class: str = ""
    text: str = ""
    sort: str = NEWEST_FIRST

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "Selection":
        target, sort = query.get("target") or None, query.get("sort", "")
        return cls(
            status=query.get("status", ""),
            target="" if target == UNNAMED_TARGET else target,
            failure_class=query.get("failure_class", ""),
            text=query.get("q", "").strip(),
            sort=sort if sort.removeprefix("-") in SORT_KEYS else NEWEST_FIRST,
        )

    @property
    def is_filtered(self) -> bool:
        return bool(self.status or self.failure_class or self.text) or self.target is not None

    def filtered(self, rows: Sequence[Row]) -> list[Row]:
        words = self.text.casefold().split()
        return [
            row
            for row in rows
            if self.status in ("", row.status)
            and self.target in (None, row.target)
            and self.failure_class in ("", row.failure_class)
            and (not words or _mentions(row, words))
        ]

    def ordered(self, rows: Sequence[Row]) -> list[Row]:
        """Rows without the value come last in either direction."""
        value = attrgetter(self.sort.removeprefix("-"))
        known = [row for row in reversed(rows) if value(row) is not None]
        unknown = [row for row in reversed(rows) if value(row) is None]
        key = (lambda row: value(row).casefold()) if known and isinstance(value(known[0]), str) else value
        return sorted(known, key=key, reverse=self.sort.startswith("-")) + unknown


def _mentions(row: Row, words: list[str]) -> bool:
    cells = (row.experiment_id, row.commit, row.timestamp, row.stage, row.failure_class, row.description)
    text = " ".join(filter(None, cells)).casefold()
    return all(word in text for word in words)
