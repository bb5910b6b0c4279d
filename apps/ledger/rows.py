"""A ledger once it is read. Nothing past this point knows the file's format."""

from dataclasses import dataclass

from apps.ledger.columns import COLUMNS

Cell = str | float | None


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    target: str
    timestamp: str | None
    commit: str | None
    experiment_id: str | None
    stage: str | None
    metric_before: float | None
    metric_after: float | None
    delta: float | None
    cost_usd: float | None
    status: str
    failure_class: str | None
    description: str | None
    extras: tuple[tuple[str, str | None], ...] = ()  # columns that people added

    @property
    def score(self) -> float | None:
        """Whatever a crash was logged as, it measured nothing."""
        return None if self.status == "crash" else self.metric_after

    @property
    def label(self) -> str:
        return self.experiment_id or f"line {self.line}"

    def record(self, columns: tuple[str, ...]) -> dict[str, Cell]:
        extras = dict(self.extras)
        return {name: getattr(self, name) if name in COLUMNS else extras.get(name) for name in columns}


@dataclass(frozen=True)
class Problem:
    line: int
    message: str


@dataclass(frozen=True)
class Ledger:
    columns: tuple[str, ...] = COLUMNS
    rows: tuple[Row, ...] = ()
    problems: tuple[Problem, ...] = ()
