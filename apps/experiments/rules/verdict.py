"""The last comparison of the best candidate with the baseline."""

from collections.abc import Collection
from dataclasses import dataclass

from apps.core.numbers import format_change
from apps.experiments.rules.accept import Measured
from apps.experiments.rules.intervals import paired_interval
from apps.experiments.rules.results import Direction


@dataclass(frozen=True)
class Verdict:
    word: str  # improved, simpler, unconfirmed or unchanged
    explanation: str
    baseline: float | None = None
    score: float | None = None
    interval: tuple[float, float] | None = None


def unchanged(score: float | None) -> Verdict:
    return Verdict("unchanged", "No change was kept.", score, score, None if score is None else (0.0, 0.0))


def judge(
    baseline: Measured,
    best: Measured,
    direction: Direction,
    *,
    noisy: bool,
    required: Collection[str],
    on: str,
) -> Verdict:
    """`on` names the trials that were compared, for the explanation."""
    pairs = [(result.score, best.results[case].score) for case, result in baseline.results.items()]
    interval = paired_interval(*zip(*pairs, strict=True))
    gain = direction.gain(baseline.score, best.score)
    before, after = format_change(baseline.score, best.score)
    moved = f"On {on}, the score " + (f"went from {before} to {after}" if gain else f"held at {after}")
    dropped = [case for case in direction.worsened(baseline.results, best.results) if case in required]
    if dropped:
        word, ending = "unconfirmed", f", but a required case dropped: {', '.join(dropped[:5])}"
    elif noisy and (len(pairs) == 1 or min(direction.gain(0, end) for end in interval) <= 0):
        word, ending = "unconfirmed", ". The evaluator is noisy, and that is no clear gain"
    elif gain > 0:
        word, ending = "improved", ""
    elif gain < 0 or best.size >= baseline.size:
        word, ending = "unconfirmed", ", which does not bear out the search"
    elif direction.at_floor(best.results):
        word, ending = "unconfirmed", ", but all of them fail either way, so that shows nothing"
    else:
        word, ending = "simpler", f" with {baseline.size - best.size:,} bytes less editable text"
    return Verdict(word, f"{moved}{ending}.", baseline.score, best.score, interval)
