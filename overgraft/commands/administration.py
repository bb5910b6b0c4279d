"""`overgraft folder`, `overgraft webhook` and `overgraft audit`."""

from typing import Annotated

import typer

from overgraft.arguments import numbered
from overgraft.bootstrap import local_user, start_django, start_reading
from overgraft.output import JsonFlag, note, report, say

allowed = typer.Typer(help="Choose the folders under which repositories may be.", no_args_is_help=True)
webhooks = typer.Typer(help="Announce finished runs to other services.", no_args_is_help=True)
Folder = Annotated[str, typer.Argument(help="A folder on this machine.")]
Number = Annotated[int, typer.Argument(help="Its number in `webhook list`.")]
ANYWHERE = "No folder is listed, so repositories may be anywhere."


def register(app: typer.Typer) -> None:
    app.add_typer(allowed, name="folder")
    app.add_typer(webhooks, name="webhook")
    app.command("audit")(show_audit)


@allowed.command("add")
def add_folder(path: Folder) -> None:
    """Allow a folder. Once one is listed, repositories elsewhere are refused."""
    start_django()
    from apps.accounts import folders

    say(f"Repositories may be registered under {folders.allow(path, local_user())}.")


@allowed.command("list")
def list_folders(json: JsonFlag = False) -> None:
    """List the allowed folders."""
    start_reading()
    from apps.accounts import folders

    paths = folders.listed()
    report({"folders": paths}, "\n".join(paths) or ANYWHERE, as_json=json)


@allowed.command("remove")
def remove_folder(path: Folder) -> None:
    """Take a folder off the list. Repositories that are registered stay."""
    start_django()
    from apps.accounts import folders

    folders.disallow(path, local_user())
    say(f"{path} is off the list." if folders.listed() else ANYWHERE)


@webhooks.command("add")
def add_webhook(url: Annotated[str, typer.Argument(help="Where to POST.")], json: JsonFlag = False) -> None:
    """Add a webhook, and print its signing secret this once."""
    start_django()
    from apps.api.webhooks import services

    webhook = services.add(url, local_user())
    note(f"The secret of webhook {webhook.pk} is not shown again.")
    report({"id": webhook.pk, "secret": webhook.secret}, webhook.secret, as_json=json)


@webhooks.command("list")
def list_webhooks(json: JsonFlag = False) -> None:
    """List the webhooks, without the paths of their addresses."""
    start_django()
    from apps.api.models import Webhook

    found = Webhook.objects.all()
    for webhook in found:
        if webhook.problem:
            note(f"Webhook {webhook.pk}: {webhook.problem}")
    rows = [{"id": each.pk, "address": str(each)} for each in found]
    text = "\n".join(f"{row['id']}\t{row['address']}" for row in rows)
    report({"webhooks": rows}, text or "No webhook is set. `overgraft webhook add` adds one.", as_json=json)


@webhooks.command("test")
def ping_webhook(number: Number) -> None:
    """Send a signed ping, and show the answer."""
    start_django()
    from apps.api.models import Webhook
    from apps.api.webhooks import services

    say(services.ping(numbered(Webhook, number, "webhook")))


@webhooks.command("remove")
def remove_webhook(number: Number) -> None:
    """Remove a webhook, with its waiting deliveries."""
    start_django()
    from apps.api.models import Webhook
    from apps.api.webhooks import services

    services.remove(numbered(Webhook, number, "webhook"), local_user())
    say(f"Webhook {number} is removed.")


def show_audit(
    last: Annotated[int, typer.Option(min=1, max=2**31, metavar="N", help="How many of the newest.")] = 50,
    search: Annotated[str, typer.Option(metavar="WORDS", help="Only entries with all these words.")] = "",
    json: JsonFlag = False,
) -> None:
    """Show who trusted, started, approved or changed what, oldest first."""
    start_reading()
    from apps.accounts import audit
    from apps.core.text import one_line

    newest = audit.entries(words=search).values(
        "at", "by", "via", "address", "action", "repository", "detail"
    )
    rows = [{**row, "at": row["at"].isoformat(timespec="seconds")} for row in list(newest[:last])[::-1]]
    shown = ("at", "by", "via", "action", "repository", "detail")
    text = "\n".join("\t".join(one_line(str(row[key])) for key in shown) for row in rows)
    report({"entries": rows}, text or "There are no such entries.", as_json=json)
