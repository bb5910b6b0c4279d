"""Some of a comparison's cases, judged alone."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from apps.experiments.models import Run
from apps.experiments.records import cases_of, scores_of
from apps.experiments.wording import Verdict, verdict_of
from apps.search.comparison import Criteria, compare
from apps.search.decision import Measured
from apps.trials.results import Direction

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
    criteria = Criteria(Direction(run.settings.minimize), noisy=bool(run.noisy))
    for commit, _, case_id, _, score in scores_of(run, commits):
        scores[commit, case_id].append(score)
    for label, ids in groups.items():
        if scored := [each for each in ids if all((commit, each) in scores for commit in commits)]:
            before, after = (Measured({each: scores[side, each] for each in scored}, 0) for side in commits)
            found = compare(before, after, criteria)
            verdict = verdict_of(found, criteria)
            yield Share(label, len(scored), verdict, is_lower=found.gain < 0)


def split_of(proof: Run) -> list[Share]:
    """Apart, because a draft was written from the very corrections that some cases repeat."""
    own = set(proof.own_cases)
    corrected = [case.id for case in cases_of(proof) if case.id not in own]
    return list(shares_of(proof, {CORRECTED: corrected, OWN: proof.own_cases}))


def hidden_loss(run: Run, total: Verdict) -> Verdict | None:
    """A measured fall of the run's own cases, which the total does not show."""
    if not run.own_cases or total.score is None or total.is_worse:
        return None
    for own in shares_of(run, {OWN: run.own_cases}):
        if own.verdict.is_worse:
            return replace(own.verdict, explanation=f"{OWN} cases fell. {own.verdict.explanation}")
    return None
