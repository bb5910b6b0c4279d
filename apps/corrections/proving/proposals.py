"""Brings a verdict to the proposals that were made before it."""

from typing import Any

from apps.corrections import drafts, promotion
from apps.corrections.models import Proof, ProposalNotes
from apps.corrections.proving import lessons
from apps.corrections.proving.standing import ProofStatus
from apps.experiments.models import Run
from apps.overlays import services as overlays
from apps.proposals.models import Proposal


def update_waiting(run: Run, **_: Any) -> None:
    proof = Proof.objects.filter(run=run).first()
    if proof is None or run.score is None:
        return
    proof.run = run
    standing = ProofStatus(proof, is_stale=False)
    waiting = run.repository.proposals.filter(
        source__in=(drafts.SOURCE, overlays.SOURCE), state=Proposal.State.PENDING
    )
    for proposal in waiting:
        if _version_in(proposal) != (proof.key, proof.version):
            continue
        notes, _created = ProposalNotes.objects.update_or_create(
            proposal=proposal, defaults={"concern": standing.concern}
        )
        proposal.caution = promotion.caution(notes)
        if proposal.source == drafts.SOURCE:  # a lesson's summary does not speak of measurements
            _draft, target = promotion.folders_of(proposal)
            proposal.summary = promotion.summary(target, standing, notes)
        proposal.save(update_fields=["caution", "summary"])


def _version_in(proposal: Proposal) -> tuple[str, str] | None:
    if proposal.source == drafts.SOURCE:
        return promotion.promoted_version(proposal)
    lesson = lessons.proposed_lesson(proposal)
    return (lesson.key, lesson.version) if lesson else None
