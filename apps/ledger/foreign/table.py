"""Another tool's ledger as cells, before anything is known of their meaning."""

from dataclasses import dataclass, field

from apps.ledger.rows import Problem


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, str]
    segment: str = ""  # scores of different segments do not compare


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    records: list[Record]
    problems: list[Problem]
    metric: str = ""  # where the file states it
    minimizes: dict[str, bool] = field(default_factory=dict)  # that metric's direction, by segment

    def values(self, column: str) -> list[str]:
        return [record.cells.get(column, "") for record in self.records]
