"""`overgraft review` checks a repository's memory and instructions, and proposes their curation."""

from typing import Annotated

import typer

from overgraft import output
from overgraft.arguments import Repo
from overgraft.bootstrap import local_user, start_django


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    repo: Repo,
    apply: Annotated[
        bool, typer.Option("--apply", help="Apply the suggested curation. It can be undone.")
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Find what is stale, repeated, unsafe or over budget in memory, and propose what to do."""
    start_django()
    from apps.memory import metrics, report, services
    from apps.repos import registry

    repository = registry.register_path(repo, local_user())
    outcome = services.review(repository, output.StepNotes(), by=local_user(), apply=apply)
    output.report(
        report.as_json(outcome, metrics.current(repository)), report.as_text(outcome), as_json=as_json
    )
