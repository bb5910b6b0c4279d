"""Starts a proof, and says where the latest one stands."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from apps.core.errors import InputError
from apps.core.text import storable
from apps.corrections.cases.fields import mark_of
from apps.corrections.cases.suite import Suite
from apps.corrections.models import Proof
from apps.corrections.proving import delivery
from apps.corrections.proving.candidate import Candidate
from apps.corrections.proving.overrides import require_clearance
from apps.experiments import comparisons
from apps.experiments.models import Run
from apps.experiments.records import cases_of, scores_of
from apps.repos.models import Repository

CORRECTED, OWN = "From corrections", "The repository's own"
CAUTIONS = {"worse": "It was measured to make results worse.", "unconfirmed": "No gain was measured."}


@dataclass(frozen=True)
class Share:
    """The mean scores of some of a proof's cases."""

    label: str
    cases: int
    without: float
    with_it: float


@dataclass(frozen=True)
class Standing:
    proof: Proof
    is_stale: bool

    @property
    def run(self) -> Run:
        return self.proof.run

    @property
    def finding(self) -> str:
        """Empty unless this very version was measured to the end."""
        run = self.run
        return "" if self.is_stale or run.is_active or run.score is None else run.finding

    @property
    def caution(self) -> str:
        """A gain on the corrections' cases can hide a loss on the others."""
        if self.finding != "improved":
            return CAUTIONS.get(self.finding, "")
        sign = -1 if self.run.settings.minimize else 1
        fell = any(each.label == OWN and sign * (each.with_it - each.without) < 0 for each in self.shares)
        return "The repository's own cases scored worse with it." * fell

    @cached_property
    def shares(self) -> list[Share]:
        """Apart, because a draft was written from the very corrections that some cases repeat."""
        run, scores = self.run, defaultdict(list)
        commits = (run.base_commit, run.other_commit)
        for commit, _, case_id, _, score in scores_of(run, commits):
            scores[commit, case_id].append(score)
        groups: dict[str, list[str]] = {CORRECTED: [], OWN: []}
        for case in cases_of(run):
            if all((commit, case.id) in scores for commit in commits):
                groups[CORRECTED if mark_of(case) else OWN].append(case.id)
        return [
            Share(label, len(ids), *(fmean(fmean(scores[commit, id_]) for id_ in ids) for commit in commits))
            for label, ids in groups.items()
            if ids
        ]


def standing(repository: Repository, key: str, version: str) -> Standing | None:
    """An edit that is taken back brings its verdict back."""
    proofs = Proof.objects.filter(run__repository=repository, key=storable(key))
    proofs = proofs.select_related("run__job", "run__repository")
    proof = proofs.filter(version=version).first() or proofs.first()
    return Standing(proof, proof.version != version) if proof else None


def prove(
    suite: Suite, candidate: Candidate, *, by: str, destination: str, route: str = "", override: str = ""
) -> Proof:
    place, repository = suite.place, suite.place.repository
    require_clearance(repository, candidate, by, override)
    if place.target.cases and not suite.cases:
        raise InputError("there are no cases yet. Make a case of a correction first.", place.target.cases)
    latest = standing(repository, candidate.key, candidate.version)
    if latest and not latest.is_stale and latest.run.is_active:
        return latest.proof
    offered = delivery.routes(place, candidate, destination)
    chosen = next((each for each in offered if each.name == route), offered[0])
    absent, present = delivery.sides(place, candidate, chosen)
    run = comparisons.start(
        repository,
        place.config,
        place.name,
        by=by,
        other="HEAD",
        base_changes=absent,
        other_changes=present,
        title=f"With {candidate.title} against without it",
    )
    key = storable(candidate.key)
    return Proof.objects.create(run=run, key=key, version=candidate.version, delivery=storable(chosen.words))
