import pytest
from playwright.sync_api import expect

from tests.shed.planted import plant


@pytest.mark.system
def test_a_worker_sheds_and_the_reviewer_keeps_a_prohibition(overgraft, server, page, tmp_path):
    project = plant(tmp_path)
    assert overgraft("repo", "add", project.root).returncode == 0
    page.goto(server.link)
    page.get_by_role("link", name="Shed", exact=True).click()
    page.get_by_role("button", name="Trust and shed").click()
    expect(page.get_by_role("heading", name="Contribution map")).to_be_visible()
    page.get_by_role("link", name="Review the removals").click()
    page.get_by_label("“Safety” in CLAUDE.md").click()
    expect(page.get_by_role("heading", name="remove 3 components")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()

    assert "Never delete customer data." in project.read("CLAUDE.md")
    assert "mascot" not in project.read("CLAUDE.md")
