"""The rows of a long ledger that its plot draws: enough to show the range, the crowd and the best so far."""

from collections import defaultdict
from collections.abc import Sequence

from apps.ledger.rows import LedgerRow

MOST_DRAWN_WHOLE = 600
MOST_STRETCHES = 96


class Landmarks:
    def __init__(self, rows: Sequence[LedgerRow]) -> None:
        self._rows = rows  # grows at its end
        self._width = 1
        self._settled: list[list[int]] = []  # of the stretches that are full

    def places(self) -> list[int]:
        total = len(self._rows)
        if total <= MOST_DRAWN_WHOLE:
            return list(range(total))
        while total > self._width * MOST_STRETCHES:
            self._width *= 2
            pairs = zip(self._settled[::2], self._settled[1::2], strict=False)
            self._settled = [self._chosen(left + right) for left, right in pairs]
        while (start := len(self._settled) * self._width) + self._width <= total:
            self._settled.append(self._chosen(range(start, start + self._width)))
        return [place for stretch in (*self._settled, self._chosen(range(start, total))) for place in stretch]

    def _chosen(self, places: Sequence[int]) -> list[int]:
        rows = self._rows
        restart = max((at for at in places if rows[at].status == "baseline"), default=-1)
        groups = defaultdict(list)
        for at in places:
            row = rows[at]
            # The best-so-far line starts again at a baseline, so the keeps after it are a group of their own.
            groups[row.status, row.score is None, row.status == "keep" and at > restart].append(at)
        chosen = {restart} - {-1}
        for (status, *_), group in groups.items():
            ranked = sorted(group, key=lambda at: rows[at].score or 0.0)
            chosen |= (
                {group[len(group) // 2]}
                if status in ("baseline", "crash")
                else {ranked[0], ranked[-1], group[len(group) // 2]}
            )
        return sorted(chosen)
