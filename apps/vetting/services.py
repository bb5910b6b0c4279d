"""Reports, decisions and suppressions. Nothing here writes to a repository."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from django.db import transaction

from apps.accounts import audit
from apps.agentfiles.inventory import find_skills
from apps.agentfiles.places import CORRECTIONS, LEGACY_CORRECTIONS
from apps.agentfiles.scan.secrets import masked
from apps.core.errors import InputError
from apps.core.text import one_line, shorten, storable
from apps.repos.confined import inside
from apps.repos.models import Repository
from apps.vetting.imports import ImportedScan
from apps.vetting.models import ASSESSMENT, SCANS, Decision, FileText, Report, StoredSuppression
from apps.vetting.notes.reading import checked_notes
from apps.vetting.skill.assess import assess
from apps.vetting.skill.files import SkillFolder, read_skill
from apps.vetting.verdict import RULES_VERSION, Assessment, Suppression

DRAFTS = (f"{CORRECTIONS}/drafts", f"{LEGACY_CORRECTIONS}/drafts")
# Scanned like any other file, but not copied into the database or shown in a diff.
KEY_FILE = re.compile(r"(?:(?:^|/)(?:\.env(?:\.\w+)?|id_[a-z0-9]+|\.netrc)|\.pem|\.key)$")
LONGEST_COMMENT = 5_000


def skill_folders(repository: Repository) -> list[str]:
    """Skills and drafts. Drafts are looked for by name, since git usually ignores them."""
    root = repository.root
    files = [skill.path for skill in find_skills(root)]
    drafts = (file for folder in DRAFTS for file in root.glob(f"{folder}/*/SKILL.md"))
    files += (file.relative_to(root).as_posix() for file in drafts)
    return sorted({storable(str(PurePosixPath(file).parent)) for file in files})


def latest_report(repository: Repository, folder: str) -> Report | None:
    try:
        folder = _real_folder(repository, folder)
    except InputError:
        return None
    return repository.vetting_reports.filter(folder=folder).first()


def latest_notes(repository: Repository, folder: str) -> Report | None:
    """The newest report on the skill that has notes."""
    return repository.vetting_reports.filter(folder=folder).exclude(notes="").first() if folder else None


def vet_skill(
    repository: Repository, folder: str, by: str, notes: str = "", scans: Sequence[ImportedScan] = ()
) -> Report:
    """Gives the existing report when nothing changed.

    Notes and imported scans speak of one version of a skill. Unless new ones are given, they carry over
    while its files stay the same.
    """
    folder = _real_folder(repository, folder)
    skill = read_skill(repository.root / folder, repository.root)
    notes = checked_notes(notes) if notes.strip() else ""
    earlier = latest_report(repository, folder)
    if earlier and earlier.content_hash == skill.content_hash:
        notes, scans = notes or earlier.notes, scans or earlier.imported_scans
    stored = repository.vetting_suppressions.filter(folder=folder)
    suppressions = [Suppression(each.fingerprint, each.reason, each.by) for each in stored]
    assessment = assess(skill, notes, scans, suppressions)
    with transaction.atomic():
        Repository.objects.select_for_update().get(pk=repository.pk)  # one chain of reports for each skill
        latest = latest_report(repository, folder)
        inputs = (assessment, masked(notes), RULES_VERSION)
        if latest and (latest.assessment, latest.notes, latest.rules_version) == inputs:
            return latest
        report = _report(repository, assessment, notes, scans, by)
        report.folder, report.previous, report.files = folder, latest, _keep_files(skill)
        report.save()
    return report


def vet_moved(repository: Repository, old: str, new: str, by: str) -> Report:
    """A skill keeps its notes and its accepted findings when Overgraft moves it."""
    for each in repository.vetting_suppressions.filter(folder=old):
        repository.vetting_suppressions.get_or_create(
            folder=_real_folder(repository, new),
            fingerprint=each.fingerprint,
            defaults={"reason": each.reason, "by": each.by},
        )
    earlier = latest_report(repository, old)
    return vet_skill(repository, new, by, earlier.notes if earlier else "")


def vet_notes(repository: Repository, notes: str, by: str, scans: Sequence[ImportedScan] = ()) -> Report:
    notes = checked_notes(notes)
    report = _report(repository, assess(None, notes, scans), notes, scans, by)
    same = repository.vetting_reports.filter(
        folder="", content_hash=report.content_hash, rules_version=RULES_VERSION
    )
    if existing := next((each for each in same if each.assessment == report.assessment), None):
        return existing
    report.save()
    return report


def decide(report: Report, by: str, *, accept: bool, comment: str) -> Decision:
    comment = _required(comment, "Say in a comment why you accept or reject the report.")
    if accept:
        _require_current(report)
    decision, created = Decision.objects.get_or_create(
        report=report, defaults={"accepted": accept, "comment": comment, "by": by}
    )
    if not created:
        raise InputError(f"This report was already {decision}.")
    slug, link = report.repository.slug, report.get_absolute_url()
    audit.record(f"vetting {decision.word}", by, f"{report}\n{comment}", repository=slug, link=link)
    return decision


@transaction.atomic
def suppress(report: Report, fingerprint: str, by: str, reason: str) -> Report:
    """The report itself never changes: this gives its successor."""
    reason = _required(reason, "A suppression needs a reason.")
    _require_current(report)
    if not report.folder or all(each.fingerprint != fingerprint for each in report.assessment.findings):
        raise InputError("This report has no such finding in a skill.")
    StoredSuppression.objects.get_or_create(
        repository=report.repository,
        folder=report.folder,
        fingerprint=fingerprint,
        defaults={"reason": reason, "by": by},
    )
    slug, link = report.repository.slug, report.get_absolute_url()
    audit.record("finding suppressed", by, f"{report}: {fingerprint}\n{reason}", repository=slug, link=link)
    return vet_skill(report.repository, report.folder, by)


@transaction.atomic
def restore(report: Report, fingerprint: str, by: str) -> Report:
    _require_current(report)
    stored = report.repository.vetting_suppressions.filter(
        folder=report.folder, fingerprint=storable(fingerprint)
    )
    if not stored.delete()[0]:
        raise InputError("This finding is not suppressed.")
    slug, link = report.repository.slug, report.get_absolute_url()
    audit.record("finding restored", by, f"{report}: {fingerprint}", repository=slug, link=link)
    return vet_skill(report.repository, report.folder, by)


def _real_folder(repository: Repository, folder: str) -> str:
    """A skill that is linked from several places has one chain of reports."""
    given = PurePosixPath(folder)
    path = inside(repository.root, str(given.parent if given.name.lower() == "skill.md" else given))
    return path.relative_to(repository.root.resolve()).as_posix()


def _report(
    repository: Repository, assessment: Assessment, notes: str, scans: Sequence[ImportedScan], by: str
) -> Report:
    skill, notes = assessment.skill, masked(notes)
    first_line = notes.strip().partition("\n")[0].lstrip("# ")
    return Report(
        repository=repository,
        title=skill.name if skill else f"Notes: {shorten(one_line(first_line[:200]), 60)}",
        content_hash=skill.content_hash if skill else hashlib.sha256(notes.encode()).hexdigest(),
        rules_version=RULES_VERSION,
        notes=notes,
        scans=SCANS.dump_python(list(scans), mode="json"),
        result=ASSESSMENT.dump_python(assessment, mode="json"),
        status=assessment.status,
        score=assessment.score,
        blocked_for_risk=assessment.blocked_for == "risk",
        summary=assessment.summary,
        created_by=by,
    )


def _keep_files(skill: SkillFolder) -> dict[str, str]:
    texts = [
        FileText(file.digest, masked(file.text))
        for file in skill.files
        if file.text is not None and not KEY_FILE.search(file.path.lower())
    ]
    FileText.objects.bulk_create(texts, ignore_conflicts=True)
    return {file.path: file.digest for file in skill.files}


def _require_current(report: Report) -> None:
    if report.out_of_date:
        raise InputError(f"{report.out_of_date} Vet it again, and review the new report.")
    if Report.objects.filter(previous=report).exists():
        raise InputError("A newer report has replaced this one. Review that one.")


def _required(text: str, complaint: str) -> str:
    text = storable(text).strip()
    if len(text) > LONGEST_COMMENT:
        raise InputError(f"The text is longer than the limit of {LONGEST_COMMENT:,} characters.")
    if not text:
        raise InputError(complaint)
    return text
