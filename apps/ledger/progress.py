"""How one target has fared. A baseline row starts afresh: the cases or the evaluator may have changed."""

from collections import Counter
from dataclasses import dataclass

from apps.ledger.rows import LedgerRow


@dataclass(frozen=True)
class Regression:
    previous: LedgerRow
    row: LedgerRow


@dataclass(frozen=True)
class Progress:
    target: str = ""
    minimize: bool = False
    best: LedgerRow | None = None
    trend: str = "stable"
    regressions: tuple[Regression, ...] = ()

    @property
    def direction(self) -> str:
        return "minimize" if self.minimize else "maximize"


class TargetProgress:
    """One target's rows, added oldest first. It follows both directions, since that may be settled later."""

    def __init__(self) -> None:
        self._best: dict[int, LedgerRow] = {}  # by sign: 1 for the highest, -1 for the lowest
        self._setbacks: dict[int, list[Regression]] = {1: [], -1: []}
        self._start: float | None = None
        self._end: float | None = None
        self._held: float | None = None
        self._balance = 0  # keeps that raised the score, less those that lowered it
        self._last_keep: LedgerRow | None = None
        self._tips: Counter[float | None] = Counter()  # scores that no keep has built on yet

    @property
    def keeps_fall(self) -> bool:
        return self._balance < 0

    def add(self, row: LedgerRow) -> None:
        score = row.score
        if row.status == "baseline":
            self._start = self._end = score
            self._held = self._held if score is None else score
            self._last_keep = None
            self._tips[score] += 1
        if score is None:
            return
        for sign in (1, -1):
            if _beats(row, self._best.get(sign), sign):
                self._best[sign] = row
        if row.status == "keep":
            self._add_keep(row, score)

    def progress(self, target: str, *, minimize: bool) -> Progress:
        sign = -1 if minimize else 1
        return Progress(
            target, minimize, self._best.get(sign), self._trend(sign), tuple(self._setbacks[sign])
        )

    def _add_keep(self, row: LedgerRow, score: float) -> None:
        before, previous, tips = row.metric_before, self._last_keep, self._tips
        if (earlier := self._held if before is None else before) is not None:
            self._balance += (score > earlier) - (score < earlier)
        if self._start is None:
            self._start = score if before is None else before
        if previous and previous.score is not None and previous.score != score:
            # Runs that overlap interleave their rows. Such a keep builds on another row than the last keep.
            is_other_run = previous.score != before and tips[before] > 0
            if not is_other_run:
                self._setbacks[1 if score < previous.score else -1].append(Regression(previous, row))
        tips[before] = max(0, tips[before] - 1)
        tips[score] += 1
        self._end, self._held, self._last_keep = score, score, row

    def _trend(self, sign: int) -> str:
        """From the latest baseline to the latest keep. Discards and crashes leave the score where it was."""
        if self._start is None or self._end is None or self._start == self._end:
            return "stable"
        return "improving" if sign * self._end > sign * self._start else "declining"


def _beats(row: LedgerRow, best: LedgerRow | None, sign: int) -> bool:
    """Of equal scores, the first one that was not discarded is the best."""
    if best is None:
        return True
    lead = sign * ((row.metric_after or 0.0) - (best.metric_after or 0.0))
    return lead > 0 or (lead == 0 and best.status == "discard" and row.status != "discard")
