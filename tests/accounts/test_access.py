import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from apps.accounts import links
from apps.accounts.models import SignInLink

pytestmark = pytest.mark.django_db
PASSWORD = "a long enough phrase"


def routes(patterns=None, prefix="/"):
    for entry in patterns or get_resolver().url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern)) if entry.url_patterns else ()
        else:
            yield re.sub(r"<[^>]+>", "1", prefix + str(entry.pattern))


def test_the_link_signs_in_the_first_admin_once(client):
    link = links.issue("")

    assert client.get(link, follow=True).context["user"].is_superuser
    assert not User.objects.get().has_usable_password()
    assert "used already" in Client().get(link, follow=True).content.decode()


def test_an_old_link_does_not_work(client):
    link = links.issue("")
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))

    assert not client.get(link, follow=True).context["user"].is_authenticated


def test_every_page_needs_sign_in_except_the_few_that_cannot(client):
    def is_open(url):
        responses = (client.get(url), client.post(url))
        return any(not each.headers.get("Location", "").startswith("/sign-in/?next=") for each in responses)

    open_routes = {url for url in routes() if is_open(url)}

    assert open_routes == {"/healthz", "/sign-in/", "/sign-in/link/", "/hooks/events"}
    assert client.post("/hooks/events").status_code == 401


def test_an_admin_adds_a_person_who_can_sign_in_but_not_add_others(admin_client, client):
    person = {"username": "second", "password1": PASSWORD, "password2": PASSWORD}
    admin_client.post(reverse("accounts:people"), person)

    client.post(reverse("accounts:sign-in"), {"username": "second", "password": PASSWORD})
    assert client.get("/").status_code == 200
    assert client.post(reverse("accounts:people"), {**person, "username": "third"}).status_code == 403

    admin_client.post(
        reverse("accounts:set-active", args=[User.objects.get(username="second").pk]), {"active": "no"}
    )
    assert client.get("/").status_code == 302


def test_other_hosts_and_forged_forms_are_refused(admin_user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)

    assert client.get("/", headers={"Host": "rebound.example"}).status_code == 400
    assert client.post(reverse("repository-add"), {"location": "/"}).status_code == 403
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]
