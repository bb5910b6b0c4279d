"""The runs that concern one skill, and what they say that it contributes."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from apps.agentfiles.inventory import AgentFile
from apps.core.errors import InputError
from apps.core.text import storable
from apps.experiments.models import Run
from apps.repos.confined import read_blob
from apps.repos.models import Repository
from apps.repos.objects import read_blobs
from apps.shed.contribution import latest_contribution

MOST_RUNS = 500


@dataclass(frozen=True)
class Contribution:
    """How much better the score is with the skill than without."""

    value: float
    interval: Sequence[float]
    run: Run
    is_current: bool  # SKILL.md is still the text that was measured


def runs_of(repository: Repository, skill: AgentFile) -> list[Run]:
    """Those whose target follows the skill or may edit it. Newest first."""
    paths = {skill.path, *skill.locations}
    runs = list(repository.runs.all()[:MOST_RUNS])
    patterns = {tuple(run.config.get("editable", ())) for run in runs}
    editing = {each for each in patterns if any(map(GitIgnoreSpec.from_lines(each).match_file, paths))}
    return [
        run
        for run in runs
        if tuple(run.config.get("editable", ())) in editing
        or run.config.get("evaluator", {}).get("instructions") in paths
    ]


def contribution(repository: Repository, skill: AgentFile, runs: Sequence[Run]) -> Contribution | None:
    """From the newer of a shed run and a comparison with no skill."""
    removal = latest_contribution(repository, storable(skill.path))
    title = f"With {skill.path} against without it"
    versus = next((run for run in runs if run.title == title and run.score is not None), None)
    if versus and versus.score is not None and versus.baseline_score is not None:
        if removal is None or versus.pk > removal.run_id:
            sign = -1 if versus.settings.minimize else 1
            interval = sorted(sign * end for end in versus.interval or ())
            value = sign * (versus.score - versus.baseline_score)
            return Contribution(value, interval, versus, _is_current(repository, skill, versus.other_commit))
    if removal is None or removal.contribution is None:
        return None
    is_current = _is_current(repository, skill, removal.run.base_commit)
    return Contribution(removal.contribution, removal.interval or (), removal.run, is_current)


def _is_current(repository: Repository, skill: AgentFile, commit: str) -> bool:
    git = repository.git
    then = read_blobs(git, commit, [skill.path]).get(skill.path) if git.commit_at(commit) else None
    try:
        now = read_blob(repository.root, skill.path)
    except InputError:
        return False
    # Git may convert line ends on checkout.
    return bool(then and now and then.content.splitlines() == now.content.splitlines())
