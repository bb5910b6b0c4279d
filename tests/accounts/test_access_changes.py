"""What changes access or destroys data is in the audit log, and a way in that was closed stays closed."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from apps.accounts import people
from apps.accounts.models import AuditEntry
from apps.activity import services as activity
from apps.vetting import services as vetting
from tests.accounts.members import PASSWORD, browser_of, member, program_of
from tests.installation.files import transcript
from tests.vetting.skills import CLEAN, DOWNLOAD, FOLDER, MAIN

pytestmark = pytest.mark.django_db


def logged(by):
    return list(AuditEntry.objects.filter(by=by).order_by("pk").values_list("action", "detail"))


def test_a_hook_token_is_logged_when_issued_and_when_revoked(repository, admin_client):
    admin_client.post(reverse("activity:issue-token", args=[repository.slug]))
    token = repository.hook_tokens.get()
    admin_client.post(reverse("activity:revoke-token", args=[repository.slug, token.pk]))

    name = f"Another machine {token.digest[:6]}"
    assert logged("admin") == [("hook token issued", name), ("hook token revoked", name)]


def test_deleting_activity_is_logged_without_its_words(repository, admin_client, tmp_path):
    for session in ("one", "two"):
        (tmp_path / session).write_text(transcript(lambda _: "private words", session))
        activity.import_transcript(repository, tmp_path / session)
    activity.opt_in(repository, "tester")
    first = repository.conversations.get(session_id="one")

    admin_client.post(reverse("activity:delete-conversation", args=[repository.slug, first.pk]))
    admin_client.post(reverse("activity:delete-all", args=[repository.slug]))

    assert logged("admin") == [
        ("conversation deleted", "claude session one"),
        ("activity deleted", "1 conversation and every hook event"),
        ("home folders closed", "The agents' transcripts"),
    ]


def test_a_suppressed_finding_is_logged_both_ways(repository, checkout):
    checkout.commit({MAIN: CLEAN + DOWNLOAD})
    report = vetting.vet_skill(repository, FOLDER, "author")
    fingerprint = report.assessment.findings[0].fingerprint

    vetting.restore(vetting.suppress(report, fingerprint, "other", "Our own server."), fingerprint, "other")

    suppressed, restored = logged("other")
    assert (suppressed[0], restored[0]) == ("finding suppressed", "finding restored")
    assert suppressed[1].endswith(f"{fingerprint}\nOur own server.")


@pytest.mark.parametrize("deactivated_by", ["this version", "an earlier version"])
def test_a_reactivated_person_must_sign_in_again_and_has_no_old_token(admin_client, deactivated_by):
    person = member("operator")
    browser, program = browser_of(person), program_of(person, "viewer")
    if deactivated_by == "this version":
        people.set_active(person, False, "tester")
    else:
        User.objects.filter(pk=person.pk).update(is_active=False)

    admin_client.post(reverse("accounts:set-active", args=[person.pk]), {"active": "yes"})

    assert browser.get("/").status_code == 302
    assert program.get("/api/v1/repositories").status_code == 401
    assert admin_client.get("/").status_code == 200
    assert ("person activated", "operator") in logged("admin")
    assert browser.login(username="operator", password=PASSWORD)
