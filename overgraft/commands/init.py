import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from apps.core.errors import InputError
from overgraft.arguments import Repo
from overgraft.bootstrap import local_user, start_django
from overgraft.output import JsonFlag, report

if TYPE_CHECKING:
    from apps.experiments.starter import Upload


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    repo: Repo,
    file: Annotated[str | None, typer.Option(help="The file to improve, from the repository's root.")] = None,
    cases: Annotated[str | None, typer.Option(help="A cases file, or - to read them from stdin.")] = None,
    goal: Annotated[str | None, typer.Option(help="What better means.")] = None,
    model: Annotated[str | None, typer.Option(help="local:ORG/NAME or openai:NAME.")] = None,
    base_url: Annotated[str | None, typer.Option(help="For an OpenAI-compatible server.")] = None,
    template: Annotated[
        str | None, typer.Option(help=r"What the model is asked; \n is a line break.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Write a commented overgraft.yaml from what the repository holds."""
    start_django()
    from apps.experiments import starter
    from apps.repos.registry import register_path

    root = register_path(repo, local_user()).root
    found = [file] if file else starter.improvable_files(root)
    if not found:
        raise InputError("it holds no skill or instruction file. Name the file to improve with --file.", repo)
    chosen = (
        _given_cases(root, cases) if cases else starter.nearest(starter.usable_cases_files(root), found[0])
    )
    options = {
        "goal": goal,
        "model": model,
        "base_url": base_url,
        "template": template and template.replace(r"\n", "\n"),
    }
    choices = starter.Choices(found[0], chosen, **{name: value for name, value in options.items() if value})
    written = starter.write_config(root, choices)
    lines = [f"Wrote {' and '.join(written)}, to improve {found[0]}."]
    if found[1:]:
        lines.append(f"--file chooses another, such as {', '.join(found[1:4])}.")
    if chosen is None:
        lines.append(f"It found no cases. Put them in {starter.NEW_CASES}.jsonl, one a line:")
        lines.append('  {"input": "My parcel is late", "expected": "delivery"}')
    lines.append(f"Then run: overgraft experiment {repo}")
    report(
        {"written": written, "file": found[0], "has_cases": chosen is not None},
        "\n".join(lines),
        as_json=json,
    )


def _given_cases(root: Path, given: str) -> "str | Upload":
    """A file inside the repository is used where it is. Any other is copied in."""
    from apps.core.text import read_bytes
    from apps.experiments.cases.reading import SIZE_LIMIT
    from apps.experiments.starter import Upload

    if given == "-":
        return Upload(sys.stdin.buffer.read())
    path = (Path(given) if Path(given).exists() else root / given).resolve()
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return Upload(read_bytes(path, given, limit=SIZE_LIMIT), given)
