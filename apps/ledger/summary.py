"""The figures for a whole ledger, or for one target's rows."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from apps.ledger.directions import Directions
from apps.ledger.progress import Progress, Regression, progress_of
from apps.ledger.rows import Ledger, Problem, Row

TOP_FAILURE_CLASSES = 5
FAILED = ("discard", "crash")


@dataclass(frozen=True, eq=False)  # compared by identity, so that it is a cheap key for caches
class Summary:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    problems: tuple[Problem, ...]
    directions: Directions
    all_targets: tuple[str, ...]
    all_failure_classes: tuple[str, ...]
    targets: tuple[Progress, ...]
    latest: Progress  # of the newest row's target: the scores of different targets do not compare
    regressions: tuple[Regression, ...]
    kept: int
    discarded: int
    crashed: int
    total_cost_usd: float
    unpriced: int
    failure_classes: tuple[tuple[str, int], ...]

    @property
    def keep_rate(self) -> float | None:
        return self.kept / (self.kept + self.discarded) if self.kept or self.discarded else None


def summarize(ledger: Ledger, directions: Directions, target: str | None = None) -> Summary:
    by_target: dict[str, list[Row]] = defaultdict(list)
    for row in ledger.rows:
        by_target[row.target].append(row)
    rows = ledger.rows if target is None else tuple(by_target.get(target, ()))
    targets = {
        name: progress_of(name, own, minimize=directions.minimizes(name, own))
        for name, own in by_target.items()
        if target in (None, name)
    }
    regressions = (regression for each in targets.values() for regression in each.regressions)
    statuses = Counter(row.status for row in rows)
    # A keep's class names the failure that it mended.
    failures = Counter(row.failure_class for row in rows if row.failure_class and row.status in FAILED)
    costs = [row.cost_usd for row in rows if row.cost_usd is not None]
    return Summary(
        columns=ledger.columns,
        rows=rows,
        problems=ledger.problems,
        directions=directions,
        all_targets=tuple(sorted(by_target)),
        all_failure_classes=tuple(sorted({row.failure_class for row in rows if row.failure_class})),
        targets=tuple(targets.values()),
        latest=targets[rows[-1].target]
        if rows
        else Progress(minimize=directions.minimizes(target or "", ())),
        regressions=tuple(sorted(regressions, key=lambda regression: regression.row.line)),
        kept=statuses["keep"],
        discarded=statuses["discard"],
        crashed=statuses["crash"],
        total_cost_usd=round(math.fsum(costs), 10),
        unpriced=len(rows) - len(costs),
        failure_classes=tuple(failures.most_common(TOP_FAILURE_CLASSES)),
    )
