"""What needs a person, in each repository. No repository's files are opened."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from apps.dashboard.models import Survey
from apps.experiments.models import Run
from apps.jobs.models import SILENCE, Job, Queue, Worker
from apps.proposals.inbox import Item
from apps.repos.models import Repository

MOST_LIVE = 20
FAILURES_SHOWN_FOR = timedelta(days=7)


@dataclass(frozen=True)
class RepositoryStatus:
    repository: Repository
    survey: Survey | None
    waiting: int
    last_run: Run | None
    failed_jobs: Sequence[Job]

    @property
    def is_stuck(self) -> bool:
        return self.last_run is not None and self.last_run.state in ("failed", "failing", "paused")

    @property
    def urgency(self) -> tuple[bool, int, int, int]:
        survey = self.survey or Survey()
        faults = (self.is_stuck, self.failed_jobs, survey.error, survey.invalid_skills, survey.overflowing)
        return any(faults), self.waiting, survey.recurring, survey.unhealthy


def standings(repositories: Sequence[Repository], items: Sequence[Item]) -> list[RepositoryStatus]:
    """The most urgent first. `repositories` come with their surveys."""
    newest = Run.objects.order_by().values("repository").annotate(last=Max("pk")).values("last")
    runs = {run.repository_id: run for run in Run.objects.filter(pk__in=newest).defer("config")}
    waiting, failed = Counter(item.repository.pk for item in items), _failed_jobs()
    rows = (
        RepositoryStatus(
            each, getattr(each, "survey", None), waiting[each.pk], runs.get(each.pk), failed[each.pk]
        )
        for each in repositories
    )
    return sorted(rows, key=lambda row: row.urgency, reverse=True)


def live_runs() -> list[Run]:
    return list(Run.objects.filter(job__in=Job.objects.active(), repository__removed_at=None)[:MOST_LIVE])


def lacks_a_worker() -> bool:
    """Whether work waits in vain. A worker that is just starting gets a moment."""
    waiting = Job.objects.filter(state=Job.State.QUEUED, created_at__lt=timezone.now() - SILENCE)
    return not Worker.objects.serving(Queue.JOBS) and waiting.exists()


def _failed_jobs() -> dict[int, list[Job]]:
    """By repository: reviews, imports and so on, whose latest try failed. Nobody may have been watching."""
    recent = Job.objects.filter(queue=Queue.JOBS, created_at__gt=timezone.now() - FAILURES_SHOWN_FOR)
    latest = recent.order_by().values("repository", "kind").annotate(last=Max("pk")).values("last")
    failed = defaultdict(list)
    for job in Job.objects.filter(pk__in=latest, state=Job.State.FAILED):
        failed[job.repository_id].append(job)
    return failed
