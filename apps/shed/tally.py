"""What a shed run found, in figures."""

from collections import Counter
from dataclasses import dataclass

from apps.experiments.models import Run
from apps.shed.rules.ablation import DEAD_WEIGHT, NEEDED, UNTESTED


@dataclass(frozen=True)
class Tally:
    dead_weight: int
    needed: int
    untested: int
    tokens: int  # saved by the dead weight


def tally(run: Run) -> Tally:
    """The sections of a file that goes whole are not counted again."""
    rows = list(run.removals.filter(goes_with=None).values_list("outcome", "tokens"))
    outcomes = Counter(outcome for outcome, _ in rows)
    saved = sum(tokens for outcome, tokens in rows if outcome == DEAD_WEIGHT)
    return Tally(outcomes[DEAD_WEIGHT], outcomes[NEEDED], outcomes[UNTESTED], saved)
