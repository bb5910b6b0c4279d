import pytest
from django.conf import settings
from django.urls import reverse
from playwright.sync_api import expect

from tests.projects import Project

pytestmark = pytest.mark.system


def test_a_double_click_or_a_reload_acts_once(request, admin, live_server, tmp_path):
    project = Project.build(tmp_path, ["add('w1')"])
    routes = ("experiments:index", "cases:add", "activity:sources")
    start, add, sources = (live_server.url + reverse(each, args=[project.repository.slug]) for each in routes)
    session = admin.cookies[settings.SESSION_COOKIE_NAME]
    page = request.getfixturevalue("page")
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    revoke = page.get_by_role("button", name="Revoke")

    page.goto(start)
    page.get_by_role("button", name="Trust and start").dblclick(delay=40)
    page.wait_for_url(f"{start}*/**")
    run = page.url
    page.goto(start)
    assert page.locator("main table tbody tr").count() == 1, run

    page.goto(add)
    page.get_by_label("Input").fill("Once only")
    page.get_by_role("button", name="Add", exact=True).dblclick(delay=40)
    expect(page.get_by_text("Added case")).to_be_visible()
    assert project.read("evals/cases.jsonl").count("Once only") == 1

    page.goto(f"{live_server.url}/tokens/")
    page.get_by_label("Name").fill("ci")
    page.get_by_role("button", name="Make the token").dblclick(delay=40)
    expect(page.locator("code.secret")).to_be_visible()
    page.reload()
    expect(page.get_by_text("shown only once")).to_be_visible()
    expect(revoke).to_have_count(1)

    # A form that htmx sends stays on its page with the same token, and each use after an answer counts.
    page.goto(sources)
    form = page.locator("form", has_text="New token for another machine")
    form.evaluate("""form => {
        form.setAttribute("hx-post", form.action);
        form.setAttribute("hx-swap", "none");
        htmx.process(form);
    }""")
    for _ in range(2):
        form.evaluate("""form => new Promise(answered => {
            form.addEventListener("htmx:afterRequest", () => answered(), {once: true});
            form.requestSubmit();
        })""")
    page.goto(sources)
    expect(revoke).to_have_count(2)
