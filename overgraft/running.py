"""What the commands that start a run share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from apps.core.errors import InputError
from overgraft.bootstrap import local_user, start_django
from overgraft.output import note

if TYPE_CHECKING:
    from apps.experiments.config.loading import Config
    from apps.experiments.models import Run

TargetOption = Annotated[str | None, typer.Option("--target", help="A named target of overgraft.yaml.")]
SeedOption = Annotated[
    int | None, typer.Option(min=-(2**63), max=2**63 - 1, help="Makes the run repeatable.")
]
TrustFlag = Annotated[bool, typer.Option("--trust", help="Accept the repository's current commands.")]


def config_at(repo: Path) -> "Config":
    start_django()
    from apps.experiments.config.loading import load_config
    from apps.repos.registry import find_root

    return load_config(_own_root(repo, find_root(repo)))


def start(repo: Path, target: str | None, **options: Any) -> "Run":
    config = config_at(repo)
    from apps.experiments import services
    from apps.repos.registry import register_path

    name = config.choose(target)
    return services.start(
        register_path(repo, local_user()), config, name, by=local_user(), inline=True, **options
    )


def resumed(repo: Path, target: str | None, *, grant_trust: bool, kind: str = "experiment") -> "Run":
    config = config_at(repo)
    from apps.experiments import services
    from apps.repos.registry import register_path

    unfinished = services.latest_unfinished(register_path(repo, local_user()), config.choose(target), kind)
    return services.resume(unfinished, by=local_user(), grant_trust=grant_trust, inline=True)


def _own_root(repo: Path, root: Path) -> Path:
    if repo.resolve() != root and (repo / "overgraft.yaml").exists():
        cause = (
            f"this folder is inside the repository {root}, and overgraft.yaml must be at a repository's root."
        )
        raise InputError(cause, repo)
    return root


def drive(run: "Run") -> "Run":
    from apps.experiments.forecast import forecast
    from apps.experiments.records import cases_of
    from overgraft.terminal import run_here

    assert run.job
    if run.kind != run.Kind.SHED and not run.trials_spent:
        commit = run.other_commit or run.base_commit
        note(str(forecast(run.repository, run.target, run.settings, cases_of(run), commit, run.kind)))
    run_here(run.job)
    return type(run).objects.get(pk=run.pk)


def failure_of(run: "Run") -> str:
    return run.job.error if run.job and run.job.state == run.job.State.FAILED else ""


def common_keys(run: "Run") -> dict[str, Any]:
    return {"run": run.pk, "trials": run.trials_spent, "cost_usd": run.cost_usd, "warnings": run.warnings}
