import os
from pathlib import Path
from typing import Annotated

import typer

from apps.core.errors import InputError
from overgraft.arguments import Repo
from overgraft.bootstrap import local_user, start_django
from overgraft.output import JsonFlag, report
from overgraft.running import TrustFlag, config_at, drive


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    repo: Repo,
    base: Annotated[
        str | None, typer.Option(help="By default, the pull request's target, or else the main branch.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="Measure this target alone, instead of all.")] = None,
    trust: TrustFlag = False,
    measure: Annotated[bool, typer.Option(help="Without it, nothing runs and no trust is needed.")] = True,
    suppressions: Annotated[
        Path | None, typer.Option(help="Accepted vetting findings, as for `overgraft vet`.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """For CI: fail on a measured regression, an invalid or risky skill, or memory overflow."""
    start_django()
    from apps.core.text import read_bytes
    from apps.dashboard.check import services, summary
    from apps.experiments.config.schema import CONFIG_PATH
    from apps.repos.registry import register_path
    from apps.vetting.imports import MOST_JSON_BYTES, read_suppressions

    if target and not measure:
        raise InputError("--target chooses what to measure, so it cannot go with --no-measure.")
    by = local_user()
    repository = register_path(repo, by)
    is_configured = any(os.path.lexists(folder / CONFIG_PATH) for folder in (repo, repository.root))
    config = config_at(repo) if measure and (is_configured or target) else None
    accepted = []
    if suppressions:
        content = read_bytes(suppressions, suppressions, limit=MOST_JSON_BYTES)
        accepted = read_suppressions(content, str(suppressions))
    result = services.inspect(repository, base, accepted)
    if measure:
        services.measure_targets(result, repository, config, target, by=by, grant_trust=trust, drive=drive)
    else:
        result.gaps.append(services.Gap("No score was compared, because of `--no-measure`."))
    report(summary.as_json(result), summary.as_markdown(result), as_json=json)
    raise typer.Exit(0 if result.passed else 1)
