"""Starts a proof."""

from apps.core.errors import InputError
from apps.core.text import storable
from apps.corrections.cases.fields import mark_of
from apps.corrections.cases.suite import Suite
from apps.corrections.models import Proof
from apps.corrections.proving import delivery
from apps.corrections.proving.candidate import Candidate
from apps.corrections.proving.overrides import require_clearance
from apps.corrections.proving.standing import standing
from apps.experiments import comparisons


def prove(
    suite: Suite, candidate: Candidate, *, by: str, destination: str, route: str = "", override: str = ""
) -> Proof:
    selected, repository = suite.selected, suite.selected.repository
    require_clearance(repository, candidate, by, override)
    if selected.target.cases and not suite.cases:
        raise InputError("there are no cases yet. Make a case of a correction first.", selected.target.cases)
    latest = standing(repository, candidate.key, candidate.version)
    if latest and latest.under_way:
        return latest.under_way
    offered = delivery.routes(selected, candidate, destination)
    chosen = next((each for each in offered if each.name == route), offered[0])
    absent, present = delivery.sides(selected, candidate, chosen)
    run = comparisons.start(
        repository,
        selected.config,
        selected.name,
        by=by,
        other="HEAD",
        base_changes=absent,
        other_changes=present,
        title=f"With and without “{candidate.title}”",
        is_own=lambda case: not mark_of(case),
    )
    key = storable(candidate.key)
    return Proof.objects.create(run=run, key=key, version=candidate.version, delivery=storable(chosen.words))
