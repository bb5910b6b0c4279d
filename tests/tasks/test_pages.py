"""What the Cases page shows of tasks. test_browser.py goes through all of it with a worker."""

import re

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.accounts import people
from apps.accounts.roles import Role
from apps.jobs import services as jobs
from apps.jobs.models import Job
from tests.tasks.shop import Shop
from tests.trials.history import History


@pytest.fixture
def shop(db, tmp_path):
    return Shop.make(tmp_path, "a")


def url(route, repository, *arguments):
    return reverse(f"cases:{route}", args=[repository.slug, *arguments])


def shown_trust(client, repository):
    return re.search(r'name="trust" value="(\w+)"', client.get(url("tasks", repository)).text)[1]


def test_nothing_is_written_or_run_without_trust_in_what_was_shown(admin_client, shop):
    for trust in ({}, {"trust": "something else"}):
        admin_client.post(url("mine", shop.repository), {"count": 5, **trust})

    assert (shop.status, Job.objects.count()) == ([], 0)


def test_an_operator_cannot_give_that_trust(client, shop):
    client.force_login(people.add("sam", Role.OPERATOR, "a long enough password", "tester"))

    assert "find tasks</button>" not in client.get(url("tasks", shop.repository)).text.lower()
    client.post(url("mine", shop.repository), {"count": 5, "trust": shown_trust(client, shop.repository)})

    assert (shop.status, Job.objects.count()) == ([], 0)


def test_a_search_shows_stop_runs_once_and_can_be_resumed(admin_client, shop):
    repository = shop.repository
    form = {"count": 5, "trust": shown_trust(admin_client, repository)}

    assert ">Stop<" in admin_client.post(url("mine", repository), form, follow=True).text
    assert not repository.grants.filter(text__contains="evaluator").exists()
    admin_client.post(url("mine", repository), {"count": 6})
    jobs.stop(Job.objects.get())

    assert 'name="count" value="5"><button>Resume' in admin_client.get(url("index", repository)).text


def test_a_rejection_shows_its_log_as_text(admin_client, shop):
    fields = {"cases": "evals/tasks.jsonl", "commit": shop.head, "committed_at": timezone.now()}
    rejection = shop.repository.examinations.create(reason="not-installed", log="<b>no gcc", **fields)
    address = url("rejection", shop.repository, rejection.pk)

    assert address in admin_client.get(url("tasks", shop.repository)).text
    assert "&lt;b&gt;no gcc" in admin_client.get(address).text


def test_a_repository_without_tests_is_told_so(admin_client, repository):
    assert "it has no tests" in admin_client.get(url("tasks", repository)).text


def test_tasks_that_may_mislead_are_flagged(admin_client, tmp_path):
    project = History.make(tmp_path, now={"AGENTS.md": "return number + number  # answer-double\n"})
    project.tasks[1]["concerns"] = ["Only 3 is tried."]
    project.save_tasks()
    index, edit = url("index", project.repository), url("edit", project.repository)

    for flag, task, words in (
        ("given away", "double", "holds a line"),
        ("may be unfair", "square", "Only 3"),
    ):
        rows = admin_client.get(index, {"flag": flag}).context["page"]
        assert [row.case.id for row in rows] == [task]
        assert words in admin_client.get(edit, {"id": task}).text
