"""An overlay lesson as a candidate: one that waits for approval, or one that is in its overlay."""

import hashlib
from dataclasses import replace

from apps.agentfiles.ievo import FOLDER
from apps.agentfiles.inventory import inventory
from apps.agentfiles.scan.content import scan_text
from apps.core.text import decode
from apps.corrections.proving.candidate import Candidate
from apps.overlays.changes import add_blocks, remove_lesson
from apps.overlays.lessons import Lesson, parse_overlay
from apps.overlays.targets import Targets
from apps.proposals.edits import Edit
from apps.proposals.models import Proposal
from apps.proposals.services import edits_of
from apps.repos.confined import read_blob
from apps.repos.models import Repository
from apps.repos.objects import Blob, Changes
from apps.vetting.verdict import Assessment, Evidence, Quote


def proposed_lesson(proposal: Proposal) -> Candidate | None:
    """None for a proposal that adds no lesson."""
    edits = edits_of(proposal)
    for edit in (each for each in edits if each.path.startswith(f"{FOLDER}/")):
        before, after = (_lessons(blob, edit.path) for blob in (edit.before, edit.after))
        if len(after) > len(before):
            blocks = {each.path: each.after for each in edits if each is not edit}
            return _candidate(edit, after[-1], blocks)
    return None


def live_lesson(repository: Repository, path: str, line: int) -> Candidate:
    removal, lesson = remove_lesson(repository.root, path, line, None)
    return _candidate(removal.reversed(), lesson, {})


def with_loaders(repository: Repository, candidate: Candidate) -> Candidate:
    """Both sides get the blocks that point at the overlay, which may not be committed yet."""
    root, path = repository.root, candidate.overlay
    targets = Targets(inventory(root))
    loaders = {file.path: read_blob(root, file.path) for file in targets.loaders(path)}
    blocks = loaders or {edit.path: edit.after for edit in add_blocks(root, targets, path)}
    return replace(candidate, present={**blocks, **candidate.present}, absent={**blocks, **candidate.absent})


def _candidate(edit: Edit, lesson: Lesson, blocks: Changes) -> Candidate:
    text = f"## {lesson.title}\n\n{lesson.text}"
    findings = scan_text(f"{text}\n\n{lesson.trigger}", edit.path)
    risks = (Quote(each.risk, each.message) for each in findings if each.severity == "high" and each.risk)
    assessment = Assessment(Evidence(risks=tuple(risks)))
    return Candidate(
        f"{edit.path}#{lesson.moment or ''} {lesson.title}",
        hashlib.sha256(f"{lesson.trigger}\n{text}".encode()).hexdigest(),
        lesson.title,
        text,
        assessment.risks_found,
        assessment.blocked_for == "risk",
        overlay=edit.path,
        present={edit.path: edit.after, **blocks},
        absent={edit.path: edit.before, **blocks},
    )


def _lessons(blob: Blob | None, path: str) -> tuple[Lesson, ...]:
    return parse_overlay(decode(blob.content, path).text).lessons if blob else ()
