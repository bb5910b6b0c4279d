"""Some of a comparison's cases, judged alone."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from apps.experiments import wording
from apps.experiments.models import Run
from apps.search import Criteria, Direction, Measured, Verdict, compare, noise_in
from apps.trials.models import cases_of, grades_of

CORRECTED, OWN = "From corrections", "The repository's own"


@dataclass(frozen=True)
class Share:
    label: str
    cases: int
    verdict: Verdict
    is_lower: bool  # with the change, though perhaps by luck


def shares_of(run: Run, groups: Mapping[str, Collection[str]]) -> Iterator[Share]:
    """`groups` gives each label's case ids. One with no case that both sides scored is left out."""
    commits, scores = (run.base_commit, run.other_commit), defaultdict(list)
    for commit, _, case_id, _, score in grades_of(run, commits):
        scores[commit, case_id].append(score)
    is_pass_fail = all(score in (0, 1) for trials in scores.values() for score in trials)
    noise = noise_in(scores.values(), is_pass_fail=is_pass_fail) if run.noisy else 0
    criteria = Criteria(Direction(run.settings.minimize), noisy=bool(run.noisy), noise=noise)
    for label, ids in groups.items():
        if scored := [each for each in ids if all((commit, each) in scores for commit in commits)]:
            before, after = (Measured({each: scores[side, each] for each in scored}, 0) for side in commits)
            found = compare(before, after, criteria)
            yield Share(label, len(scored), Verdict.of(found), is_lower=found.gain < 0)


def split_of(proof: Run) -> list[Share]:
    """Apart, because a draft was written from the very corrections that some cases repeat."""
    own = set(proof.own_cases)
    corrected = [case.id for case in cases_of(proof) if case.id not in own]
    return list(shares_of(proof, {CORRECTED: corrected, OWN: proof.own_cases}))


def hidden_loss(run: Run, total: Verdict) -> str | None:
    """Describes a measured fall of the run's own cases, if the total does not show it."""
    if not run.own_cases or total.score is None or total.is_worse:
        return None
    for own in shares_of(run, {OWN: run.own_cases}):
        if own.verdict.is_worse:
            return f"{OWN} cases fell. {wording.verdict(own.verdict)}"
    return None
