from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from overgraft import output
from overgraft.arguments import registered
from overgraft.bootstrap import start_django

if TYPE_CHECKING:
    from apps.targets.doctor import Availability


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    repo: Annotated[
        Path | None, typer.Argument(metavar="[REPO]", help="Also check what it configures.")
    ] = None,
    sandbox: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Try docker, podman or e2b, though not configured."),
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Show which sandboxes, agents and models are usable, rehearse a trial, and say how to fix the rest."""
    start_django()
    from apps.experiments.rehearsals import rehearse_targets
    from apps.targets.doctor import diagnose

    repository = registered(repo) if repo else None
    report = diagnose(repository, sandbox or ())
    rehearsals = list(rehearse_targets(repository, output.StepNotes())) if repository else []
    sections = {"Sandboxes": report.sandboxes, "Agents": report.agents, "Models": report.models}
    if rehearsals:
        sections["Rehearsal of each target"] = rehearsals
    parts = ["\n".join([title, *map(_line, findings)]) for title, findings in sections.items()]
    result = {**asdict(report), "rehearsals": [asdict(each) for each in rehearsals]}
    output.report(result, "\n\n".join([*parts, *report.problems]), as_json=as_json)


def _line(finding: "Availability") -> str:
    name = f"{finding.name} (configured)" if finding.configured else finding.name
    head = f"  {finding.state:<10} {name}{f': {finding.detail}' if finding.detail else ''}"
    details = "\n".join(filter(None, [finding.fix, finding.log]))
    return f"{head}\n{indent(details, ' ' * 13)}" if details else head
