import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.model_server import QuietHandler, serving

pytestmark = pytest.mark.system
KEY = "made-up-0123456789"


class Gateway(QuietHandler):
    def do_GET(self):  # noqa: N802
        self.respond(200 if self.headers["Authorization"] == f"Bearer {KEY}" else 401, {})


def test_an_admin_enters_tests_replaces_and_removes_a_key(admin, inspector):
    looking = inspector(admin)
    page = looking.page
    page.goto(looking.origin + reverse("accounts:people"))
    page.get_by_role("link", name="Keys").click()

    def store_and_test(key):
        page.get_by_label("Key", exact=True).fill(key)
        page.get_by_role("button", name="Store").click()
        page.get_by_role("button", name="Test TEAM_KEY").click()

    with serving(Gateway) as gateway:
        page.get_by_label("Name").fill("TEAM_KEY")
        page.get_by_label("Address to test it at").fill(f"{gateway.address}/v1")
        store_and_test("made-up-but-wrong")
        expect(page.get_by_text("answered 401")).to_be_visible(timeout=60_000)

        page.get_by_role("link", name="Replace TEAM_KEY").click()
        expect(page.get_by_label("Name")).to_have_value("TEAM_KEY")
        store_and_test(KEY)
        expect(page.get_by_text("accepted TEAM_KEY")).to_be_visible()

    assert "made-up" not in page.content()
    assert looking.visit([reverse("keys:index")]) == []
    page.get_by_role("button", name="Remove TEAM_KEY").click()
    expect(page.get_by_text("No key is stored")).to_be_visible()
