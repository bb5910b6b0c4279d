"""What happens to a topic at the threshold: a note that a skill covers it, or a draft."""

from collections.abc import Collection, Iterable

from apps.activity.services import opted_in
from apps.corrections import correction_log
from apps.corrections.folder import Folder
from apps.corrections.refining import Refinement
from apps.corrections.report import Report
from apps.corrections.rules.coverage import check_coverage
from apps.corrections.rules.drafting import lesson_from, passes_scan, render_draft
from apps.corrections.rules.log import THRESHOLD, covered_note
from apps.corrections.rules.topics import UNSPECIFIED, slug_of
from apps.corrections.skills import known_skills
from apps.repos.models import Repository
from apps.vetting.services import vet_skill


def draft_recurring(
    repository: Repository,
    labels: Iterable[str],
    grown: Collection[str],
    refinement: Refinement,
    report: Report,
) -> None:
    """`grown` are the topics that have just gained an entry: only those get a note when they are covered."""
    folder, current = Folder(repository.root), correction_log.read(repository)
    topics = current.log.topics()
    for topic in dict.fromkeys(map(current.log.current, labels)):
        entries = topics.get(topic, [])
        if len(entries) < THRESHOLD or topic == UNSPECIFIED:
            continue
        if topic not in report.reached_threshold:
            report.reached_threshold.append(topic)
        slug, wordings = slug_of(topic), [current.wording(entry) for entry in entries]
        if folder.draft_path(slug) in report.drafts:
            continue
        skills = known_skills(folder, opted_in=opted_in(repository))
        coverage = check_coverage(current.log.labels_of(topic), wordings, skills)
        if skill := coverage.covered_by:
            report.covered[topic] = skill
            with correction_log.lock(repository):
                if topic in grown and skill not in folder.log().covering(topic):
                    folder.append([covered_note(skill, topic)])
            continue
        lesson = lesson_from(wordings, [entry.area for entry in entries])
        text = lesson and render_draft(
            topic, refinement.improve(topic, lesson, wordings), coverage.possible_duplicates
        )
        if not text or not passes_scan(text):
            report.notes.append(
                f"No draft for {topic}: its corrections name no instruction that passes the content scan."
            )
            continue
        with correction_log.lock(repository):
            created, path = folder.create_draft(slug, text), folder.draft_path(slug)
        if created:
            report.drafts.append(path)
            vet_skill(repository, path, "Overgraft")
        else:
            report.notes.append(f"{path} exists already, and was left as it is.")
