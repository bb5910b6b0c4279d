"""Puts a comparison into words: the verdict, and the sentences that explain it."""

from dataclasses import dataclass

from apps.core.numbers import format_change, format_score
from apps.core.text import counted
from apps.search.comparison import CaseRole, Comparison, Criteria, Outcome
from apps.search.intervals import Interval, fewest_mended

NAMED_CASES = 5


@dataclass(frozen=True)
class Verdict:
    word: str  # improved, simpler, unconfirmed or unchanged
    explanation: str
    baseline: float | None = None
    score: float | None = None
    interval: Interval | None = None
    is_worse: bool = False  # measured to be so, which is more than not being better
    mended: int | None = None  # None where no cases were compared
    broken: int | None = None


def unchanged(score: float | None) -> Verdict:
    if score is None:
        return Verdict("unchanged", "No change was kept.")
    return Verdict("unchanged", "No change was kept.", score, score, (0.0, 0.0), mended=0, broken=0)


def verdict_of(found: Comparison, criteria: Criteria, *, kind: str = "case", fresh: bool = False) -> Verdict:
    """`kind` names the cases, as in "holdout case". `fresh` says that the search used none of the trials."""
    word = "unconfirmed"
    if found.outcome is Outcome.GAIN:
        word = "improved"
    elif found.outcome is Outcome.PARITY and found.saved > 0:
        word = "simpler"
    return Verdict(
        word,
        f"{measurement(found, criteria, kind=kind, fresh=fresh)} {_conclusion(found, criteria)}",
        baseline=found.before,
        score=found.after,
        interval=found.interval,
        is_worse=found.outcome is Outcome.LOSS,
        mended=None if criteria.is_whole else found.mended,
        broken=None if criteria.is_whole else found.broken,
    )


def measurement(found: Comparison, criteria: Criteria, *, kind: str = "case", fresh: bool = False) -> str:
    """What was measured, and what happened to the score and to the cases."""
    before, after = format_change(found.before, found.after)
    moved = f"the score went from {before} to {after}" if found.gain else f"the score held at {after}"
    adjective = "fresh " if fresh else ""
    if criteria.is_whole and criteria.noisy:
        return f"On {counted(found.repeats, f'{adjective}run')} of the suite, {moved}."
    if criteria.is_whole:
        return f"On the whole suite, {moved}."
    counts = f"{found.mended:,} mended and {found.broken:,} broken"
    cases = counted(found.cases, kind)
    if criteria.noisy:
        trials = counted(found.repeats, f"{adjective}trial")
        return f"On {cases}, with {trials} of each, {moved}: by their means, {counts}."
    return f"On {cases}, {moved}, with {counts}."


def _conclusion(found: Comparison, criteria: Criteria) -> str:
    scope = " on these cases" if criteria.role is CaseRole.GOAL else ""
    margin = format_score(criteria.margin)
    if found.dropped:
        return f"A required case dropped: {', '.join(found.dropped[:NAMED_CASES])}."
    if found.outcome is Outcome.LOSS:
        return "That is worse by more than the noise." if criteria.noisy else "That is worse."
    if found.outcome is Outcome.GAIN:
        if criteria.noisy:
            return f"That is a gain{scope}, clear of the noise."
        return f"That is a gain{scope}." if scope else "That is more than chance would explain."
    if criteria.noisy and found.cases == found.repeats == 1:
        return "The evaluator is noisy, so one trial shows nothing."
    if found.saved <= 0:
        return _no_gain(found, criteria)
    if found.outcome is Outcome.AT_FLOOR:
        return "All of them fail either way, so that shows nothing."
    if found.outcome is Outcome.UNCLEAR:
        return f"That is no clear gain, and a loss of more than {margin} cannot be ruled out."
    smaller = f"It does as well{scope} with {found.saved:,} bytes less editable text"
    if criteria.noisy or (found.broken and not scope):
        return f"{smaller}, and any loss is within {margin}."
    return f"{smaller}."


def _no_gain(found: Comparison, criteria: Criteria) -> str:
    if found.gain > 0 and criteria.role is CaseRole.SEARCHED:
        return "The same cases chose the change and none is held out, so no gain is confirmed."
    if criteria.noisy:
        return "The evaluator is noisy, and that is no clear gain."
    if found.gain <= 0:
        return "That is no gain."
    needed = fewest_mended(found.cases)
    if needed > found.cases:
        return "These cases are too few to confirm any gain."
    return "Chance could explain that, so no gain is confirmed. More cases would tell."
