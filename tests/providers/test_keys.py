"""Keys that an admin enters in the browser."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core import serializers
from django.urls import reverse

from apps.accounts.models import AuditEntry, FormReceipt
from apps.jobs.models import Worker
from apps.providers import keys, services
from apps.providers.models import StoredKey
from apps.targets.participants import EvaluatorConfig
from apps.trials.remote.requirements import requirements_of
from tests.model_server import QuietHandler, model_server, serving
from tests.projects import Project, word_cases

KEY, NAME = "made-up-0123456789", "TEAM_KEY"
STORE = f"""\
from overgraft.bootstrap import start_django
start_django()
from apps.providers.services import store
store("OPENAI_API_KEY", "{KEY}", "", "tester")
"""


@pytest.fixture(autouse=True)
def no_keys_left_over(monkeypatch):
    monkeypatch.setattr(keys, "_stored", {})


@pytest.fixture
def gateway():
    """It lists its models for the right key, and echoes a wrong one."""

    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            sent = self.headers["Authorization"].removeprefix("Bearer ")
            server.requests.append((self.path, sent))
            self.respond(
                *((200, {}) if sent == KEY else (401, {"error": f"{sent} or {sent[:9]}***{sent[-2:]}"}))
            )

    with serving(Handler) as server:
        yield server


def enter(client, **fields):
    return client.post(reverse("keys:index"), {"name": NAME, "value": KEY, **fields}, follow=True)


def press(client, button, **fields):
    return client.post(reverse(f"keys:{button}", args=[StoredKey.objects.get().pk]), fields, follow=True)


def model_project(folder, url):
    project = Project.build(folder, ["add('w1')"], cases=word_cases(2, input="Say yes", expected="yes"))
    project.configure(
        evaluator={"model": "openai:m", "base_url": url, "api_key_env": NAME, "instructions": "SKILL.md"}
    )
    return project


def test_a_key_is_entered_tested_replaced_and_removed_and_never_shown(admin_client, gateway, caplog):
    address = f"{gateway.address}/v1"
    pages = [enter(admin_client, value="made-up-but-wrong", address=address), press(admin_client, "test")]
    pages += [enter(admin_client, address=address), press(admin_client, "test")]
    rows = serializers.serialize("json", [*StoredKey.objects.all(), *FormReceipt.objects.all()])
    pages.append(press(admin_client, "remove"))

    assert "answered 401" in pages[1].text
    assert f"accepted {NAME}" in pages[3].text
    assert "No key is stored" in pages[4].text
    audited = AuditEntry.objects.filter(action__startswith="key").order_by("pk")
    assert [entry.action.split()[1] for entry in audited] == [
        "stored",
        "tested",
        "replaced",
        "tested",
        "removed",
    ]
    texts = [*(page.text for page in pages), rows, serializers.serialize("json", audited), caplog.text]
    assert [text for text in texts if "made-up" in text] == []


@pytest.mark.parametrize(
    "fields",
    [
        {"name": KEY},
        {"value": f"{KEY}\nmore"},
        {"value": f"{KEY}é"},
        {"value": KEY * 1000},
        {"value": " "},
        {"address": KEY},
        {"address": f"http://me:{KEY}@127.0.0.1"},
        {"address": f"http://127.0.0.1/?key={KEY}"},
    ],
    ids=range(8),
)
def test_a_refused_form_is_drawn_again_without_the_key(admin_client, fields):
    page = enter(admin_client, **fields)

    assert "Nothing was stored" in page.text
    assert KEY not in page.text
    assert not StoredKey.objects.exists()


def test_a_test_goes_only_to_the_address_that_came_with_the_key(admin_client, gateway, monkeypatch):
    monkeypatch.setenv(NAME, "from-the-environment")
    enter(admin_client, address=f"{gateway.address}/own")
    elsewhere = f"{gateway.address}/elsewhere"

    enter(admin_client, value="", address=elsewhere)
    page = press(admin_client, "test", address=elsewhere)

    assert gateway.requests == [("/own/models", KEY)]
    assert "and that one is used" in page.text


def test_a_run_uses_the_stored_key_unless_the_environment_has_one(db, tmp_path, monkeypatch):
    services.store(NAME, KEY, "", "tester")
    with model_server(lambda _: "yes") as server:
        project = model_project(tmp_path, server.base_url)
        project.run(kind="evaluation")
        with ThreadPoolExecutor(1) as pool:  # which could not see this test's rows
            assert pool.submit(keys.key_named, NAME).result() == KEY
        monkeypatch.setenv(NAME, "from-the-environment")
        project.run(kind="evaluation")

    sent = [headers["authorization"] for headers in server.headers]
    assert (sent[0], sent[-1]) == (f"Bearer {KEY}", "Bearer from-the-environment")


def test_the_start_page_links_to_the_form_until_the_key_is_there(admin_client, tmp_path):
    index = reverse("experiments:index", args=[model_project(tmp_path, "http://127.0.0.1").repository.slug])
    link = f"{reverse('keys:index')}?name={NAME}"

    assert link in admin_client.get(index).text
    enter(admin_client)
    assert link not in admin_client.get(index).text
    press(admin_client, "remove")
    assert link in admin_client.get(index).text


def test_a_worker_needs_the_keys_and_programs_of_both_sides(db, tmp_path, monkeypatch):
    run = model_project(tmp_path, "http://127.0.0.1").start()
    rival = {"agent": {"command": ["sh"]}, "base_url": "http://127.0.0.1", "api_key_env": "RIVAL_KEY"}
    other = EvaluatorConfig.model_validate(rival)
    run.sandbox, run.settings = "worktree", run.settings.model_copy(update={"other_evaluator": other})
    with monkeypatch.context() as coordinator:
        coordinator.setenv(NAME, KEY)
        coordinator.setenv("RIVAL_KEY", KEY)
        needs = requirements_of(run, run.settings.evaluator)

    assert "sh" in needs.programs
    assert needs.obstacle(Worker()) == f"it lacks the variable {NAME}, the variable RIVAL_KEY"
    for name in (NAME, "RIVAL_KEY"):
        services.store(name, KEY, "", "tester")
    assert needs.obstacle(Worker()) is None


def test_a_key_from_another_installation_is_not_used_and_says_why(admin_client):
    StoredKey.objects.create(name=NAME, encrypted_value="unreadable", stored_by="tester")

    keys.read_stored_keys()

    assert keys.key_named(NAME) == ""
    assert "This key cannot be read" in admin_client.get(reverse("keys:index")).text


def test_a_command_finds_a_stored_key_that_is_in_no_file(overgraft, data_folder):
    subprocess.run([sys.executable, "-c", STORE], cwd=Path(__file__).parents[2], check=True)

    models = json.loads(overgraft("doctor", "--json").stdout)["models"]

    assert [each["state"] for each in models if each["name"] == "openai"] == ["unchecked"]
    assert [
        path for path in data_folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ] == []
