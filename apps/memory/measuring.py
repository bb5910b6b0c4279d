"""Runs a skill's patch as an experiment, where the repository has cases for that skill."""

from apps.experiments.models import Run
from apps.proposals.edits import Edit
from apps.repos.models import Repository


def measure(repository: Repository, edit: Edit, *, title: str, by: str) -> tuple[Run | None, str]:
    return None, "the skill has no cases."
