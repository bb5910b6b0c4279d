"""Migrates the data folder, opens every object's page and each page that those link to, and reports."""

import html
import json
import re

from overgraft.bootstrap import start_django
from tests.upgrades.populate import PASSWORD, PERSON


def visit(client, addresses):
    pages = {address: client.get(address, follow=True) for address in addresses}
    statuses = {address: page.status_code for address, page in pages.items()}
    texts = (page.getvalue().decode() for page in pages.values())
    return statuses, {html.unescape(link) for text in texts for link in re.findall(r'href="(/[^"#]*)', text)}


def tour():
    from django.apps import apps
    from django.test import Client

    counts = {model._meta.label: model._base_manager.count() for model in apps.get_models()}
    client = Client(SERVER_NAME="localhost")
    client.post("/sign-in/", {"username": PERSON, "password": PASSWORD})
    with_pages = [model for model in apps.get_models() if hasattr(model, "get_absolute_url")]
    # A correction has a page of its own only while it is in doubt.
    objects = [each for model in with_pages for each in model.objects.all() if not _is_logged(each)]
    statuses, links = visit(client, {each.get_absolute_url().partition("#")[0] for each in objects})
    # One of each kind: sorting and filters multiply the addresses.
    kinds = {re.sub(r"=[^&]*", "", link): link for link in sorted(links - set(statuses))}
    statuses |= visit(client, kinds.values())[0]
    return {"counts": counts, "statuses": statuses, "signed_in": "_auth_user_id" in client.session}


def _is_logged(row):
    return row._meta.label == "corrections.Correction" and row.state == "logged"


if __name__ == "__main__":
    start_django()
    print(json.dumps(tour()))
