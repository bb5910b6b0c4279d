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
    offered: int  # of the untested
    unjudged: list[str]  # the files whose whole removal changed nothing


def tally(run: Run) -> Tally:
    """The sections of a file that goes whole are not counted again."""
    rows = list(run.removals.filter(goes_with=None).values_list("outcome", "tokens"))
    outcomes = Counter(outcome for outcome, _ in rows)
    saved = sum(tokens for outcome, tokens in rows if outcome == DEAD_WEIGHT)
    unexercised = run.removals.filter(outcome=UNTESTED, is_exercised=False)
    unjudged = sorted(set(unexercised.filter(is_offered=False).values_list("path", flat=True)))
    offered = unexercised.filter(is_offered=True).count()
    return Tally(outcomes[DEAD_WEIGHT], outcomes[NEEDED], outcomes[UNTESTED], saved, offered, unjudged)
