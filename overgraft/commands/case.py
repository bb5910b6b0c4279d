"""`overgraft case` has a model draft cases, and adds those that a person accepts."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from apps.core.errors import InputError
from apps.core.text import counted, one_line
from overgraft.arguments import Repo
from overgraft.bootstrap import local_user
from overgraft.output import JsonFlag, report
from overgraft.running import TargetOption, TrustFlag, chosen

if TYPE_CHECKING:
    from apps.dashboard.models import DraftCase

case = typer.Typer(help="Draft cases with a model, and accept them.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(case, name="case")


@case.command()
def draft(
    repo: Repo,
    count: Annotated[int, typer.Option(help="How many to ask for.")] = 10,
    kind: Annotated[
        str | None, typer.Option(help="task, answer or trigger. Without it, the kind of the target's cases.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Add them to the cases file at once.")] = False,
    target: TargetOption = None,
    trust: TrustFlag = False,
    json: JsonFlag = False,
) -> None:
    """Have the target's model or agent draft cases for the file that it improves."""
    repository, config, name = chosen(repo, target)
    from apps.dashboard.cases import drafting
    from apps.experiments.services import require_trust
    from apps.targets.pages import SelectedTarget
    from overgraft.terminal import run_to_success

    selected = SelectedTarget(repository, config, name)
    require_trust(repository, config, selected.target, local_user(), grant=trust)
    job = drafting.start(selected, kind, count, by=local_user(), inline=True)
    run_to_success(job)
    drafts = list(repository.draft_cases.filter(job=job))
    added = drafting.accept(selected, [each.pk for each in drafts]) if apply else []
    command = shlex.join(["overgraft", "case", "accept", str(repo), *(["--target", name] if name else [])])
    ending = f"Add them all, or those whose numbers you give, with: {command}"
    if apply:
        ending = f"Added {counted(len(added), 'case')} to {selected.target.cases}."
    report(
        {
            "path": selected.target.cases,
            "drafts": [{"number": each.pk, **each.case.fields} for each in drafts],
            "added": [each.id for each in added],
        },
        "\n".join([*(line for each in drafts for line in _described(each)), ending]),
        as_json=json,
    )


@case.command()
def accept(
    repo: Repo,
    numbers: Annotated[list[int] | None, typer.Argument(help="Without any, all that are waiting.")] = None,
    target: TargetOption = None,
    json: JsonFlag = False,
) -> None:
    """Add drafted cases to the cases file."""
    repository, config, name = chosen(repo, target)
    from apps.dashboard.cases import drafting
    from apps.targets.pages import SelectedTarget

    selected = SelectedTarget(repository, config, name)
    waiting = list(repository.draft_cases.filter(target=name).values_list("pk", flat=True))
    if not waiting:
        raise InputError("No drafts are waiting. `overgraft case draft` asks for some.")
    if unknown := [number for number in numbers or () if number not in waiting]:
        raise InputError(
            f"There is no draft {unknown[0]}. These are waiting: {', '.join(map(str, waiting))}."
        )
    added = drafting.accept(selected, numbers or waiting)
    path = selected.target.cases
    text = f"Added {counted(len(added), 'case')} to {path}."
    report({"path": path, "added": [each.id for each in added]}, text, as_json=json)


def _described(draft: "DraftCase") -> Iterator[str]:
    drafted = draft.case
    yield f"{draft.pk}. {one_line(drafted.input)}"
    yield from (f"   - {one_line(each)}" for each in (*drafted.expectations, *drafted.answers))
    if drafted.should_trigger is not None:
        yield f"   - The skill should {'' if drafted.should_trigger else 'not '}be invoked."
