"""Who may see a run's cases. Those that git ignores are for admins only."""

from pathlib import Path

from apps.agentfiles.ignored import require_readable
from apps.cases.reading import files_of
from apps.experiments.models import Run
from apps.trials.models import cases_of


def require_readable_cases(run: Run) -> None:
    """For whatever shows a run's cases, or the trials and lessons that quote them."""
    require_readable(Path(run.repository.path), files_of(run.settings.cases, cases_of(run)))
