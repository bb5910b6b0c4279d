from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from apps.accounts import links, throttle
from apps.accounts.models import SignInAttempt, SignInLink
from tests.accounts.members import PASSWORD, member

pytestmark = pytest.mark.django_db


def test_the_link_signs_in_the_first_admin_once(client):
    link = links.issue("")

    assert client.get(link, follow=True).context["user"].is_superuser
    assert not User.objects.get().has_usable_password()
    assert "used already" in Client().get(link, follow=True).content.decode()


def test_an_old_link_does_not_work(client):
    link = links.issue("")
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))

    assert not client.get(link, follow=True).context["user"].is_authenticated


def test_other_hosts_and_forged_forms_are_refused(admin_user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)

    assert client.get("/", headers={"Host": "rebound.example"}).status_code == 400
    assert client.post(reverse("repository-add"), {"location": "/"}).status_code == 403
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]


def sign_in(name, password, address="127.0.0.1", **headers):
    fields = {"username": name, "password": password}
    return Client().post(reverse("accounts:sign-in"), fields, REMOTE_ADDR=address, headers=headers)


def test_after_five_wrong_passwords_even_the_right_one_waits():
    member("viewer")
    assert [sign_in("viewer", "wrong").status_code for _ in range(5)] == [200] * 5

    refused = sign_in(" viewer ", PASSWORD)

    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= 900
    assert "Try again in 15 minutes" in refused.text
    assert sign_in("viewer", PASSWORD, address="127.0.0.2").status_code == 302
    SignInAttempt.objects.update(at=timezone.now() - throttle.WINDOW)
    assert sign_in("viewer", PASSWORD).status_code == 302


def test_a_success_forgives_earlier_slips():
    member("viewer")
    for _ in range(2):
        for _ in range(4):
            sign_in("viewer", "wrong")
        assert sign_in("viewer", PASSWORD).status_code == 302


def test_guesses_spread_over_names_or_addresses_are_throttled_too():
    assert not any(throttle.admit(f"name{each}", "127.0.0.1") for each in range(throttle.MOST_PER_ADDRESS))
    assert throttle.admit("another", "127.0.0.1")

    assert not any(throttle.admit("admin", f"127.0.1.{each}") for each in range(throttle.MOST_PER_NAME))
    assert throttle.admit("admin", "127.0.2.1")
    assert Client().get(links.issue(""), follow=True).context["user"].is_superuser


def test_a_forwarded_address_counts_only_behind_a_proxy_and_only_the_last(settings):
    forwarded = {"X-Forwarded-For": "127.0.0.8, 127.0.0.9"}
    sign_in("nobody", "wrong", **forwarded)
    settings.PUBLIC_URL = "https://overgraft.test"
    sign_in("nobody", "wrong", **forwarded)

    assert [each.address for each in SignInAttempt.objects.order_by("pk")] == ["127.0.0.1", "127.0.0.9"]
