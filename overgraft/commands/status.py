from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from apps.core.errors import WorkError
from overgraft.bootstrap import database_failures, start_reading
from overgraft.output import JsonFlag, report


class Role(StrEnum):
    WORKER = "worker"
    SCHEDULER = "scheduler"


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="For a team's server")(status)


def status(
    check: Annotated[Role | None, typer.Option(help="Only ask whether it is alive on this host.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show workers, queues and free disk space. Exits 1 when something needs attention."""
    start_reading("apps.jobs", "apps.operations", migrate=False)  # a health check must not start an upgrade
    with database_failures():
        if check:
            _check(check, as_json=as_json)
        else:
            _show(as_json=as_json)


def _check(role: Role, *, as_json: bool) -> None:
    import socket

    from apps.operations.status import is_alive

    if not is_alive(role, socket.gethostname()):
        raise WorkError(f"No {role} has reported from {socket.gethostname()} lately.")
    report({"alive": True}, f"A {role} is running.", as_json=as_json)


def _show(*, as_json: bool) -> None:
    from apps.operations.status import read

    now = read()
    result = {
        "problems": now.problems,
        "workers": [
            {"name": str(worker), "queues": worker.queues, "slots": worker.slots, "running": running}
            for worker, running in now.workers
        ],
        "schedulers": [each.host for each in now.schedulers],
        "queues": [
            {**asdict(each), "oldest": each.oldest and each.oldest.isoformat()} for each in now.queues
        ],
        "database_bytes": now.database_bytes,
        "free_bytes": now.free_bytes,
    }
    lines = [
        *(f"worker {worker}: {running} running" for worker, running in now.workers),
        *(f"scheduler {each.host}" for each in now.schedulers),
        *(f"queue {q.name}: {q.slots} slots, {q.running} running, {q.waiting} waiting" for q in now.queues),
        f"{now.database}: {now.database_bytes / 2**20:,.1f} MB. Free: {now.free_bytes / 2**30:,.1f} GB.",
        *(f"problem: {problem}" for problem in now.problems),
    ]
    report(result, "\n".join(lines), as_json=as_json)
    if now.problems:
        raise typer.Exit(1)
