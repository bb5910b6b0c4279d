import subprocess
import sys

import pytest
from playwright.sync_api import expect

HOSTILE = '<img src=x onerror=alert(1)>\t`a`\n"#?%41&\u202e.md'
SHOWN = r'<img src=x onerror=alert(1)>\t`a`\n"#?%41&\u202e.md'
TEXT = "---\r\nstatus: draft # why\r\ntags: ['<b>x</b>', '</doc-class>']\r\n---\r\n<script>x()</script>"
REGISTER = (
    "import sys; from overgraft.bootstrap import start_django; start_django()\n"
    "from apps.repos.registry import register_path; register_path(sys.argv[1], 'tester')"
)


@pytest.mark.system
def test_the_popover_and_a_bulk_edit_classify_a_document_with_a_hostile_name(server, page, checkout):
    checkout.write({HOSTILE: TEXT})
    subprocess.run([sys.executable, "-c", REGISTER, checkout.root], check=True)
    page.goto(server.link)
    page.goto(f"{server.url}/r/project/documents/")
    page.get_by_role("link", name=SHOWN).click()
    expect(page.locator("header h1")).to_have_text(SHOWN)
    expect(page.locator(".badges a")).to_have_text(["draft", "<b>x</b>", "</doc-class>"])
    expect(page.locator("main img, main script, main b")).to_have_count(0)
    assert page.locator("#handoff").inner_text().count("</doc-class>") == 1

    chip, popover = page.locator(".chip summary"), page.get_by_role("form", name="Class")
    chip.press("Enter")
    expect(popover).to_be_visible()
    page.keyboard.press("Escape")
    expect(popover).to_be_hidden()
    chip.click()
    popover.get_by_role("button", name="final").click()
    expect(popover.get_by_role("status")).to_have_count(0)
    popover.get_by_label("Type").fill("a: b")
    expect(popover.get_by_role("status")).to_contain_text("saved as typed")

    checkout.write({HOSTILE: TEXT + "!"})
    popover.get_by_role("button", name="Save").click()
    expect(popover.get_by_role("alert")).to_contain_text("changed on disk")
    assert checkout.read(HOSTILE) == TEXT + "!"
    popover.get_by_role("button", name="Save").click()
    expect(chip).to_have_text("a: b · final")
    saved = TEXT.replace("draft", "final").replace("']\r\n", '\']\r\ntype: "a: b"\r\n') + "!"
    assert checkout.read(HOSTILE) == saved

    page.locator(".badges").get_by_role("link", name="<b>x</b>").click()
    page.get_by_text("Edit several documents").click()
    page.get_by_label("Set status").fill("review")
    page.get_by_role("button", name="Apply to the ticked").click()  # too early, which must lose nothing
    page.get_by_label("Tick every document").check()
    page.get_by_role("button", name="Apply to the ticked").click()
    expect(page.get_by_text("Changed 1 document.")).to_be_visible()
    assert checkout.read(HOSTILE) == saved.replace("final", "review")
