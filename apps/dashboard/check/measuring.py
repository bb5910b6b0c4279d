"""Measures each target on the branch against the base."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from apps.core.errors import InputError
from apps.core.text import decode
from apps.experiments import comparisons
from apps.experiments.config.loading import Config, parse_config
from apps.experiments.config.schema import CONFIG_PATH
from apps.experiments.models import Run
from apps.repos.git import Git
from apps.repos.models import Repository
from apps.repos.objects import read_blobs

Drive = Callable[[Run], Run]  # carries a run out in this process


@dataclass(frozen=True)
class Measurement:
    target: str
    run: Run
    outcome: Literal["measured", "base failed", "failed"]

    @property
    def fails(self) -> bool:
        """A check that passed whenever a key was missing would guard nothing."""
        return self.outcome == "failed" or self.run.finding == "worse"

    @property
    def cause(self) -> str:
        run = self.run
        return run.error or (run.job.error if run.job else "") or run.explanation or "It was stopped."


def measure(
    repository: Repository, config: Config, name: str, base: str, by: str, drive: Drive, *, grant_trust: bool
) -> Measurement:
    def compare(commit: str, title: str) -> Run:
        git, pinned = repository.git, _pins(repository.git)
        run = comparisons.start(
            repository, config, name, by=by, base=commit, title=title, grant_trust=grant_trust, inline=True
        )
        try:
            return drive(run)
        finally:  # a run pins its commits for the ledger's sake, and a check has no rows there
            for ref in _pins(git) - pinned:
                if ref.endswith((run.base_commit, run.other_commit)):
                    git.ask("update-ref", "-d", ref)

    run = compare(base, f"Check of {repository.git.branch() or 'HEAD'} against {base[:10]}")
    if run.score is not None:
        return Measurement(name, run, "measured")
    # The branch may be what adds the evaluator, or mends it.
    if run.error and compare("HEAD", "Check of the branch alone").score is not None:
        return Measurement(name, run, "base failed")
    return Measurement(name, run, "failed")


def dropped_targets(git: Git, base: str, kept: Collection[str]) -> list[str]:
    """Deleting a target is a way to stop being measured, so a reviewer should hear of it."""
    blob = read_blobs(git, base, [CONFIG_PATH]).get(CONFIG_PATH)
    try:
        earlier = parse_config(decode(blob.content, CONFIG_PATH).text).targets if blob else {}
    except InputError:
        return []
    return [name for name in earlier if name not in kept]


def _pins(git: Git) -> set[str]:
    return set(git.text("for-each-ref", "--format=%(refname)", "refs/overgraft/ledger").split())
