"""How one target has fared. A baseline row starts afresh: the cases or the evaluator may have changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apps.ledger.rows import Row


@dataclass(frozen=True)
class Regression:
    previous: Row
    row: Row


@dataclass(frozen=True)
class Progress:
    target: str = ""
    minimize: bool = False
    best: Row | None = None
    trend: str = "stable"
    regressions: tuple[Regression, ...] = ()

    @property
    def direction(self) -> str:
        return "minimize" if self.minimize else "maximize"


def progress_of(target: str, rows: Sequence[Row], *, minimize: bool) -> Progress:
    """`rows` are that target's own, oldest first."""
    sign = -1 if minimize else 1
    return Progress(target, minimize, _best(rows, sign), _trend(rows, sign), tuple(_regressions(rows, sign)))


def _best(rows: Sequence[Row], sign: int) -> Row | None:
    """Of equal scores, the first one that was not discarded."""
    scored = (row for row in rows if row.score is not None)
    return max(scored, key=lambda row: (sign * (row.score or 0.0), row.status != "discard"), default=None)


def _trend(rows: Sequence[Row], sign: int) -> str:
    """From the latest baseline to the latest keep. Discards and crashes leave the score where it was."""
    start = end = None
    for row in rows:
        if row.status == "baseline":
            start = end = row.score
        elif row.status == "keep" and row.score is not None:
            if start is None:
                start = row.score if row.metric_before is None else row.metric_before
            end = row.score
    if start is None or end is None or start == end:
        return "stable"
    return "improving" if sign * end > sign * start else "declining"


def _regressions(rows: Sequence[Row], sign: int) -> Iterator[Regression]:
    previous: Row | None = None
    tips: Counter[float | None] = Counter()  # scores that no keep has built on yet
    for row in rows:
        if row.status == "baseline":
            previous = None
            tips[row.score] += 1
        elif row.status == "keep" and row.score is not None:
            # Runs that overlap interleave their rows. Such a keep builds on another row than the last keep.
            is_other_run = bool(
                previous and previous.score != row.metric_before and tips[row.metric_before] > 0
            )
            if (
                previous
                and previous.score is not None
                and sign * row.score < sign * previous.score
                and not is_other_run
            ):
                yield Regression(previous, row)
            tips[row.metric_before] = max(0, tips[row.metric_before] - 1)
            tips[row.score] += 1
            previous = row
