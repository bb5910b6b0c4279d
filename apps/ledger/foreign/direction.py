"""Whether another tool's metric should fall. A guess that its own keeps contradict is not made."""

from collections.abc import Sequence
from itertools import pairwise

from apps.ledger.directions import Directions
from apps.ledger.foreign import vocabulary as words
from apps.ledger.foreign.layout import QuestionError
from apps.ledger.foreign.table import Table
from apps.ledger.rows import Ledger, LedgerRow

AGREEMENT = 0.75


def direction_of(table: Table, ledger: Ledger, name: str) -> Directions:
    named, sources = [], set()
    for segment in dict.fromkeys(row.target for row in ledger.rows):
        is_stated = ledger.metric == table.metric
        metric = (is_stated and segment) or ledger.metric
        if is_stated and segment in table.minimizes:
            source, minimize = "file", table.minimizes[segment]
        elif found := _inferred(metric, [row for row in ledger.rows if row.target == segment]):
            source, minimize = found
        else:
            raise QuestionError(
                f"it is not clear whether a higher or a lower {metric} is better.",
                "Add --direction maximize or --direction minimize.",
                name,
                ledger.metrics,
                ledger.metric,
            )
        named.append((segment, minimize))
        sources.add(source)
    return Directions(
        next((each for each in ("keeps", "name") if each in sources), "file"), named=tuple(named)
    )


def _inferred(metric: str, rows: Sequence[LedgerRow]) -> tuple[str, bool] | None:
    if (defined := words.DEFINED_METRICS.get(words.plain(metric))) is not None:
        return "file", defined
    lower, higher = (
        words.mentions(metric, words.LOWER_IS_BETTER),
        words.mentions(metric, words.HIGHER_IS_BETTER),
    )
    by_name, by_keeps = (lower if lower != higher else None), _keeps_fall(rows)
    if by_name is None:
        return None if by_keeps is None else ("keeps", by_keeps)
    return ("name", by_name) if by_keeps in (None, by_name) else None


def _keeps_fall(rows: Sequence[LedgerRow]) -> bool | None:
    held = [
        (row.status, row.score)
        for row in rows
        if row.status in ("baseline", "keep") and row.score is not None
    ]
    falls = [
        after < before
        for (_, before), (status, after) in pairwise(held)
        if status == "keep" and after != before
    ]
    if not falls:
        return None
    share = sum(falls) / len(falls)
    return True if share >= AGREEMENT else False if share <= 1 - AGREEMENT else None
