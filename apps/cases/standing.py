"""What a case's past trials say about the case itself."""

from collections.abc import Iterable
from dataclasses import dataclass

ALWAYS_PASSES, ALWAYS_FAILS, FLAKY = "always passes", "always fails", "flaky"
FEWEST_TRIALS = 3  # to say "always"


@dataclass(frozen=True)
class Tally:
    """Trials of one case with the same files and the same evaluator."""

    trials: int
    passes: int


@dataclass(frozen=True)
class Standing:
    trials: int = 0
    passes: int = 0
    flag: str = ""


def standing(tallies: Iterable[Tally]) -> Standing:
    """Sums up a case's history. It is not flaky for passing with one version and failing with another."""
    listed = list(tallies)
    trials, passes = sum(each.trials for each in listed), sum(each.passes for each in listed)
    if any(0 < each.passes < each.trials for each in listed):
        return Standing(trials, passes, FLAKY)
    flag = {0: ALWAYS_FAILS, trials: ALWAYS_PASSES}.get(passes, "") if trials >= FEWEST_TRIALS else ""
    return Standing(trials, passes, flag)
