"""What the commands that start a run share."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from apps.core.errors import InputError
from apps.experiments.kinds import RunKind
from overgraft.arguments import registered
from overgraft.bootstrap import local_user, start_django
from overgraft.output import note

if TYPE_CHECKING:
    from apps.experiments.models import Run
    from apps.repos.models import Repository
    from apps.targets.loading import Config

TargetOption = Annotated[str | None, typer.Option("--target", help="A named target of overgraft.yaml.")]
SeedOption = Annotated[
    int | None, typer.Option(min=-(2**63), max=2**63 - 1, help="Makes the run repeatable.")
]
TrustFlag = Annotated[bool, typer.Option("--trust", help="Accept the repository's current commands.")]


def config_at(repo: Path) -> "Config":
    start_django()
    from apps.repos.registry import find_root
    from apps.targets.loading import is_configured, load_config
    from apps.targets.schema import CONFIG_PATH

    root = find_root(repo)
    if repo.resolve() != root and is_configured(repo):
        cause = (
            f"this folder is inside the repository {root}, and {CONFIG_PATH} must be at a repository's root."
        )
        raise InputError(cause, repo)
    return load_config(root)


def config_if_any(repo: Path, target: str | None) -> "Config | None":
    """For commands that can do without, unless a target is asked for."""
    from apps.repos.registry import find_root
    from apps.targets.loading import is_configured

    is_there = is_configured(repo) or is_configured(find_root(repo))
    return config_at(repo) if is_there or target else None


def chosen(repo: Path, target: str | None) -> tuple["Repository", "Config", str]:
    """With the target's name. A mistake in either registers nothing."""
    config = config_at(repo)
    name = config.choose(target)
    return registered(repo), config, name


def start(repo: Path, target: str | None, **options: Any) -> "Run":
    repository, config, name = chosen(repo, target)
    from apps.experiments import services

    return services.start(repository, config, name, by=local_user(), inline=True, **options)


def resumed(repo: Path, target: str | None, *, grant_trust: bool, kind: str = "experiment") -> "Run":
    repository, _, name = chosen(repo, target)
    from apps.experiments import services

    unfinished = services.latest_unfinished(repository, name, kind)
    return services.resume(unfinished, by=local_user(), grant_trust=grant_trust, inline=True)


def drive(run: "Run") -> "Run":
    from apps.experiments.forecast import forecast
    from apps.trials.models import cases_of
    from apps.trials.store import store_git
    from overgraft.terminal import run_here

    assert run.job
    if run.kind != RunKind.SHED and not run.trials_spent:
        commit = run.other_commit or run.base_commit
        git = store_git(run.work_folder) if run.snapshot else None
        note(str(forecast(run.repository, run.target, run.settings, cases_of(run), commit, run.kind, git)))
    run_here(run.job)
    return type(run).objects.get(pk=run.pk)


def failure_of(run: "Run") -> str:
    return run.job.error if run.job and run.job.state == run.job.State.FAILED else ""


def common_keys(run: "Run") -> dict[str, Any]:
    from apps.experiments.overruling import first_verdict

    return {
        "run": run.pk,
        "trials": run.trials_spent,
        "cost_usd": run.cost_usd,
        "warnings": run.warnings,
        "overruled": first_verdict(run),
    }


def next_steps(run: "Run") -> list[str]:
    if run.proposal is None:
        return []
    place = shlex.quote(run.repository.path)
    return [
        f"Read it:   git -C {place} diff {run.base_commit[:10]} {run.branch}",
        f"Merge it:  overgraft approve {place} {run.pk}",
    ]
