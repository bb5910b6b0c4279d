from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from apps.cases.case import Case
from apps.trials.results import Result


@dataclass(frozen=True)
class Request:
    case: Case
    seed: int


@dataclass(frozen=True)
class Batch:
    """One call's answer. After a `crash`, the results say only what the call cost."""

    results: Sequence[Result] = ()
    log: str = ""
    crash: str = ""
    metrics: dict[str, float] = field(default_factory=dict)  # every METRIC line


class CutShortError(Exception):
    """Raise it `from` an outage or a Stop, so that the trials which were finished and paid for are kept."""

    def __init__(self, finished: Sequence[Result]) -> None:
        super().__init__()
        self.finished = finished


class Evaluator(Protocol):
    def prepare(self, commit: str) -> None:
        """Downloads and set-up, which are not charged to any trial."""

    def evaluate(self, commit: str, requests: Sequence[Request]) -> Batch: ...
