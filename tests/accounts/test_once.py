"""A form that is sent twice acts once."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urljoin

import httpx
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse

from apps.accounts import tokens
from apps.accounts.models import ApiToken, AuditEntry, FormReceipt
from apps.api.models import Webhook
from apps.experiments.models import Run
from apps.jobs.models import Job
from tests.accounts.members import PASSWORD, member
from tests.accounts.test_confinement import Forms
from tests.installation.files import transcript
from tests.installation.sample import install
from tests.installation.walk import walk
from tests.projects import Project
from tests.serving import OVERGRAFT, free_port, health, printed_link, running, wait_until

pytestmark = pytest.mark.django_db
REPEAT = "had been sent already"
NEW_TOKEN = {"name": "ci", "role": "viewer"}


@pytest.fixture
def browser():
    client = Client(enforce_csrf_checks=True)
    client.force_login(member("admin"))
    return client


def drawn(client, page):
    """The CSRF field of a fresh drawing of the page."""
    return {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get(page).text)[1]}


def test_start_sent_twice_makes_one_run_and_leads_to_it(browser, tmp_path):
    page = reverse("experiments:index", args=[Project.build(tmp_path, ["add('w1')"]).repository.slug])
    fields = {**drawn(browser, page), "trust": browser.get(page).context["selected"].digest, "experiments": 1}

    first, second = browser.post(page, fields), browser.post(page, fields)

    assert first.url == second.url == Run.objects.get().get_absolute_url()
    assert REPEAT in browser.get(second.url).text
    browser.post(page, {**fields, **drawn(browser, page)})
    assert Run.objects.count() == 2


def test_add_and_remove_sent_twice_reach_one_case(browser, tmp_path):
    project = Project.build(tmp_path, cases=[{"input": "twin"}])
    add = reverse("cases:add", args=[project.repository.slug])
    fields = {**drawn(browser, add), "input": "twin"}
    for _ in range(2):
        browser.post(add, fields)
    assert project.read("evals/cases.jsonl") == '{"input": "twin"}\n' * 2

    # The second twin takes the first one's id, so only the receipt can tell that this is a repeat.
    listed = browser.get(reverse("cases:index", args=[project.repository.slug])).context["page"]
    page = reverse("cases:edit", args=[project.repository.slug], query={"id": listed[0].case.id})
    _, remove, fields = Forms(page, browser.get(page).text).found[-1]
    for _ in range(2):
        browser.post(remove, fields)
    assert project.read("evals/cases.jsonl") == '{"input": "twin"}\n'


def test_propose_sent_twice_makes_one_proposal(browser, repository):
    page = reverse("overlays:add", args=[repository.slug])
    _, _, fields = Forms(page, browser.get(page).text).found[-1]

    first, second = (browser.post(page, {**fields, "text": "Use pnpm."}) for _ in range(2))

    assert first.url == second.url == repository.proposals.get().get_absolute_url()


@pytest.mark.parametrize("kind", ["API token", "hook token", "webhook"])
def test_a_reload_makes_no_second_secret_and_none_is_kept_to_replay(browser, repository, kind):
    sources = reverse("activity:sources", args=[repository.slug])
    page, action, fields, made = {
        "API token": ("/tokens/", "/tokens/", NEW_TOKEN, ApiToken.objects),
        "hook token": (sources, f"{sources}tokens/", {}, repository.hook_tokens),
        "webhook": (*[reverse("webhooks:index")] * 2, {"url": "http://127.0.0.1:1/hook"}, Webhook.objects),
    }[kind]
    fields = {**fields, **drawn(browser, page)}

    first, second = browser.post(action, fields), browser.post(action, fields, follow=True)

    secret = re.search(r'<code (?:class="secret"|id="new-token")>([^<]+)', first.text)[1]
    assert made.count() == 1
    assert "no-store" in first["Cache-Control"]
    assert second.redirect_chain == [(page, 302)]
    assert "shown only once" in second.text
    assert secret not in second.text + str(FormReceipt.objects.values()) + str(browser.session.items())


def test_a_refused_form_shows_its_errors_again_and_can_be_corrected(browser):
    fields = {**drawn(browser, "/tokens/"), **NEW_TOKEN, "days": "soon"}

    for _ in range(2):
        assert "Enter a whole number" in browser.post("/tokens/", fields).text
    browser.post("/tokens/", {**fields, "days": 7})

    assert ApiToken.objects.count() == 1


def test_the_same_form_acts_once_the_cause_of_its_refusal_is_gone(browser, repository):
    page = reverse("repository-settings", args=[repository.slug])
    remove, fields = reverse("repository-remove", args=[repository.slug]), drawn(browser, page)
    job = Job.objects.create(kind="sync", repository=repository, title="Fetch")

    refused = browser.post(remove, fields, headers={"Referer": f"http://testserver{page}"}, follow=True)
    job.delete()

    assert "Stop it first" in refused.text
    assert browser.post(remove, fields).url == "/"


def test_going_back_to_an_earlier_choice_on_one_page_is_no_repeat(browser):
    action, fields = reverse("accounts:set-role", args=[member("viewer").pk]), drawn(browser, "/")

    for role in ("operator", "viewer", "operator", "operator"):
        browser.post(action, {**fields, "role": role})

    assert AuditEntry.objects.filter(action="role changed").count() == 3


def test_an_upload_is_a_repeat_only_with_the_same_content(browser, repository):
    action, fields = reverse("activity:upload", args=[repository.slug]), drawn(browser, "/")

    for session in ("one", "one", "two"):
        file = SimpleUploadedFile("t.jsonl", transcript(str, session).encode())
        browser.post(action, {**fields, "transcripts": file})

    assert repository.jobs.count() == 2


def test_a_form_whose_first_answer_was_a_crash_is_not_acted_on_again(browser, monkeypatch):
    real_issue = tokens.issue

    def issue_and_crash(*arguments, **options):
        real_issue(*arguments, **options)
        raise RuntimeError

    monkeypatch.setattr(tokens, "issue", issue_and_crash)
    fields = {**drawn(browser, "/tokens/"), **NEW_TOKEN}
    browser.raise_request_exception = False

    assert browser.post("/tokens/", fields).status_code == 500
    assert "Check whether it took effect" in browser.post("/tokens/", fields, follow=True).text
    assert ApiToken.objects.count() == 1


def test_signing_out_twice_leads_to_the_plain_sign_in_page(browser):
    fields, cookies = drawn(browser, "/"), browser.cookies.output(attrs=[], header="", sep=";")

    answers = [browser.post("/sign-out/", fields, headers={"Cookie": cookies}) for _ in range(2)]

    assert [answer.url for answer in answers] == ["/sign-in/"] * 2


@pytest.mark.system
def test_no_form_of_a_filled_installation_acts_twice(transactional_db, tmp_path):
    """It follows the pages' own forms, so a new one is covered without being named."""
    repository, client = install(tmp_path, str)
    forms = {}
    for page in walk(client, repository, of_a_kind=2, filters=0):
        for method, action, fields in Forms(page.address, page.text).found:
            address = urljoin(page.address, action)
            if method == "POST" and address not in ("/sign-in/", "/sign-out/"):
                forms[resolve(address.partition("?")[0]).view_name] = (page.address, address, fields)
    del forms["webhooks:ping"]  # no server listens at the sample's address
    assert len(forms) > 30

    repeated = []
    for name, (page, address, fields) in forms.items():
        referer = {"Referer": f"http://localhost{page}"}
        with transaction.atomic():
            first = client.post(address, fields, headers=referer)
            with CaptureQueriesContext(connection) as queries:
                second = client.post(address, fields, headers=referer)
            written = {
                table
                for query in queries
                for table in re.findall(r'^(?:INSERT INTO|UPDATE|DELETE FROM) "(\w+)', query["sql"])
            }
            assert written <= {"accounts_formreceipt", "django_session"}, name
            if FormReceipt.objects.exists():
                assert second.url == first.get("Location", second.url), name
                repeated.append(name)
            transaction.set_rollback(True)
    assert len(repeated) > 15


@pytest.mark.system
@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_requests_at_one_moment_on_two_web_processes_act_once(request, ready_data_folder, tmp_path, database):
    variables = request.getfixturevalue("team").new_installation() if database == "PostgreSQL" else {}
    urls = [f"http://127.0.0.1:{free_port()}" for _ in range(2)]
    with ExitStack() as servers:
        for number, url in enumerate(urls):
            command = [*OVERGRAFT, "web", "--port", url.rpartition(":")[2]]
            servers.enter_context(running(command, tmp_path / f"{number}.log", **variables))
        link = printed_link(tmp_path / "0.log")
        wait_until(lambda: all(health(url) == 200 for url in urls), 180)
        client = servers.enter_context(httpx.Client(timeout=120, trust_env=False))
        client.get(link)
        # Hashing the password is slow enough for all the requests to overlap.
        person = {"username": "sam", "role": "viewer", "password1": PASSWORD, "password2": PASSWORD}
        together = threading.Barrier(6)

        def send_six(path, fields):
            def send(url):
                together.wait()
                return client.post(url + path, data=data)

            data = {**drawn(client, urls[0] + path), **fields}
            with ThreadPoolExecutor(6) as pool:
                return list(pool.map(send, urls * 3))

        assert {each.headers["Location"] for each in send_six("/people/", person)} == {"/people/"}
        assert "sam can now sign in" in client.get(f"{urls[1]}/people/").text
        assert sorted(each.status_code for each in send_six("/tokens/", NEW_TOKEN)) == [200, *[302] * 5]
        assert client.get(f"{urls[1]}/tokens/").text.count("/revoke/") == 1
