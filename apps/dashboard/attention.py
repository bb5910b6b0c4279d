"""What needs a person, in each repository. No repository's files are opened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Max

from apps.dashboard.models import Survey
from apps.experiments.models import Run
from apps.jobs.models import Job
from apps.proposals.inbox import Item
from apps.repos.models import Repository

MOST_LIVE = 20


@dataclass(frozen=True)
class Standing:
    repository: Repository
    survey: Survey | None
    waiting: int
    last_run: Run | None

    @property
    def is_stuck(self) -> bool:
        return self.last_run is not None and self.last_run.state in ("failed", "failing")

    @property
    def urgency(self) -> tuple[bool, int, int]:
        survey = self.survey or Survey()
        is_broken = bool(self.is_stuck or survey.error or survey.invalid_skills or survey.overflowing)
        return is_broken, self.waiting, survey.unhealthy


def standings(repositories: Sequence[Repository], items: Sequence[Item]) -> list[Standing]:
    """The most urgent first. `repositories` come with their surveys."""
    newest = Run.objects.order_by().values("repository").annotate(last=Max("pk")).values("last")
    runs = {run.repository_id: run for run in Run.objects.filter(pk__in=newest).defer("config")}
    waiting = Counter(item.repository.pk for item in items)
    rows = (
        Standing(each, getattr(each, "survey", None), waiting[each.pk], runs.get(each.pk))
        for each in repositories
    )
    return sorted(rows, key=lambda row: row.urgency, reverse=True)


def live_runs() -> list[Run]:
    return list(Run.objects.filter(job__in=Job.objects.active(), repository__removed_at=None)[:MOST_LIVE])
