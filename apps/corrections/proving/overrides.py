"""What vetting blocked for risk is neither run nor promoted until a person says why."""

from django.db import transaction

from apps.accounts import audit
from apps.core.errors import InputError
from apps.core.text import one_line, storable
from apps.corrections.models import Override
from apps.corrections.proving.candidate import Candidate
from apps.repos.models import Repository

LONGEST_REASON = 1_000


def override_of(repository: Repository, candidate: Candidate) -> Override | None:
    """It lapses with an edit, and when a new scan finds another kind of risk."""
    made = repository.risk_overrides.filter(key=storable(candidate.key), version=candidate.version)
    return next((each for each in made if {*candidate.risks} <= {*each.risks}), None)


@transaction.atomic
def require_clearance(repository: Repository, candidate: Candidate, by: str, reason: str) -> Override | None:
    if not candidate.is_blocked:
        return None
    if earlier := override_of(repository, candidate):
        return earlier
    reason = one_line(storable(reason))
    if not reason:
        raise InputError(
            f"Vetting blocked this {candidate.noun} for risk: {candidate.named_risks}. "
            "Change it, or give a reason to override the block."
        )
    if len(reason) > LONGEST_REASON:
        raise InputError(f"The reason is longer than the limit of {LONGEST_REASON:,} characters.")
    detail = f"{candidate.title}, version {candidate.version[:12]}: {candidate.named_risks}\n{reason}"
    audit.record("vetting overridden", by, detail, repository=repository.slug)
    return repository.risk_overrides.create(
        key=storable(candidate.key), version=candidate.version, risks=candidate.risks, reason=reason, by=by
    )
