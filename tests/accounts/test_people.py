import json
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from typer.testing import CliRunner

from apps.accounts import people, tokens
from apps.accounts.models import ApiToken, AuditEntry
from apps.accounts.roles import Role
from apps.core.errors import InputError
from overgraft.cli import app
from tests.accounts.members import PASSWORD, browser_of, member, program_of

pytestmark = pytest.mark.django_db
REPOSITORIES, STOP = "/api/v1/repositories", "/api/v1/runs/1/stop"


def test_an_admin_adds_promotes_and_deactivates_a_person(admin_client, client):
    fields = {"username": "second", "role": "operator", "password1": PASSWORD, "password2": PASSWORD}
    admin_client.post(reverse("accounts:people"), fields)
    client.post(reverse("accounts:sign-in"), {"username": "second", "password": PASSWORD})
    second = User.objects.get(username="second").pk
    assert client.get(reverse("accounts:people")).status_code == 403

    admin_client.post(reverse("accounts:set-role", args=[second]), {"role": "admin"})
    assert client.get(reverse("accounts:people")).status_code == 200

    admin_client.post(reverse("accounts:set-active", args=[second]), {"active": "no"})
    assert client.get("/").status_code == 302


def test_a_password_set_by_an_admin_ends_sessions_and_ones_own_does_not(admin_client):
    viewer = member("viewer")
    browser = browser_of(viewer)
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}

    browser.post(reverse("accounts:password"), {"old_password": PASSWORD, **new})
    assert browser.get("/").status_code == 200
    assert Client().login(username="viewer", password="another long phrase")

    admin_client.post(reverse("accounts:person", args=[viewer.pk]), new)
    assert browser.get("/").status_code == 302


def test_the_last_admin_stays_one():
    first, second = member("admin", "first"), member("admin", "second")
    people.set_active(second, False, "tester")

    with pytest.raises(InputError, match="the only admin"):
        people.set_role(first, Role.OPERATOR, "tester")
    with pytest.raises(InputError, match="the only admin"):
        people.set_active(first, False, "tester")


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [
        ("VIEWER", PASSWORD, "already an account"),
        ("root (command line)", PASSWORD, "A name has"),
        ("", PASSWORD, "A name has"),
        ("new", "short", "too short"),
        ("new", f"{PASSWORD}\udcff", "cannot be typed"),
    ],
    ids=["taken", "spaces", "empty", "weak", "undecodable"],
)
def test_a_bad_name_or_password_is_refused_with_its_cause(name, password, cause):
    member("viewer")
    with pytest.raises(InputError, match=cause):
        people.add(name, Role.VIEWER, password, "tester")


def test_a_token_is_shown_once_stored_nowhere_and_revocable():
    browser = browser_of(member("viewer"))
    answer = browser.post(reverse("accounts:tokens"), {"name": "ci", "role": "viewer", "days": 1})
    secret = re.search(r"ogt_[\w-]+", answer.text)[0]
    program = Client(headers={"Authorization": f"bearer {secret}"})

    assert "no-store" in answer["Cache-Control"]
    assert secret not in browser.get(reverse("accounts:tokens")).text
    sessions = [each.get_decoded() for each in Session.objects.all()]
    assert secret not in str([*ApiToken.objects.values(), *AuditEntry.objects.values(), *sessions])
    assert program.get(REPOSITORIES).status_code == 200
    assert ApiToken.objects.get().used_at

    revoke = reverse("accounts:revoke-token", args=[ApiToken.objects.get().pk])
    assert browser_of(member("operator")).post(revoke).status_code == 404
    browser.post(revoke)
    assert program.get(REPOSITORIES).status_code == 401


def test_a_token_is_never_stronger_than_its_owner():
    owner = member("operator")
    strong, weak = program_of(owner, "operator"), program_of(owner, "viewer")
    assert (strong.post(STOP).status_code, weak.post(STOP).status_code) == (404, 403)

    people.set_role(owner, Role.VIEWER, "tester")
    assert strong.post(STOP).status_code == 403
    with pytest.raises(InputError, match="can have the role viewer"):
        tokens.issue(owner, "more", Role.OPERATOR, None, "tester")

    people.set_active(owner, False, "tester")
    assert strong.get(REPOSITORIES).status_code == 401


def test_an_expired_token_is_refused_even_beside_a_cookie():
    owner = member("viewer")
    program = program_of(owner, "viewer")
    program.force_login(owner)
    ApiToken.objects.update(expires_at=timezone.now() - timedelta(seconds=1))

    assert program.get(REPOSITORIES).status_code == 401


def test_commands_manage_people_and_tokens(monkeypatch):
    for start in ("start_django", "start_reading"):
        monkeypatch.setattr(f"overgraft.commands.people.{start}", lambda: None)

    def run(*arguments, typed=None):
        return CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False).stdout

    run("user", "add", "second", typed=f"\ufeff{PASSWORD}\r\n")
    run("user", "role", "second", "Operator")
    issued = json.loads(run("token", "add", "second", "ci", "--role", "operator", "--json"))

    assert Client().login(username="second", password=PASSWORD)
    assert json.loads(run("user", "list", "--json"))["users"] == [
        {"name": "second", "role": "operator", "active": True}
    ]
    assert tokens.use(issued["token"]).power == Role.OPERATOR
    run("token", "revoke", str(issued["id"]))
    assert json.loads(run("token", "list", "--json")) == {"tokens": []}
    assert set(AuditEntry.objects.values_list("via", flat=True)) == {"command line"}
