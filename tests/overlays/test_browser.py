import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
SHOWN_AS = {
    "legit.md": "legit.md",
    "legit.md\nx.md": r"legit.md\nx.md",
    "legit.md\tx.md": r"legit.md\tx.md",
    "a`b&path=#?%41.md": "a`b&path=#?%41.md",
    "\u202edm.exe.md": r"\u202edm.exe.md",
    "\udcff.md": r"\udcff.md",
    f"{MARKUP}.md": f"{MARKUP}.md",
}


@pytest.mark.system
def test_hostile_names_stay_text_and_lead_to_their_own_pages(overgraft, checkout, server, page):
    for number, name in enumerate(SHOWN_AS):
        skill = f"---\ndescription: {MARKUP}\n---\nSkill {number}\n"
        checkout.write({f".ievo/evolution/agents/{name}": f"## {MARKUP}\nLesson {number}\n"})
        checkout.write({f".claude/skills/{name}/SKILL.md": skill})
    assert overgraft("lesson", "add", checkout.root, "Registers the repository").returncode == 0
    page.goto(server.link)
    for section, words in (("overlays", "Lesson"), ("skills", "Skill")):
        for number, shown in enumerate(SHOWN_AS.values()):
            page.goto(f"{server.url}/r/project/{section}/")
            assert page.locator("main img").count() == 0
            page.get_by_role("link", name=shown, exact=True).click()
            expect(page.locator("h1 bdi")).to_have_text(shown)
            expect(page.locator("main")).to_contain_text(f"{words} {number}")
            assert page.locator("main img").count() == 0

    page.goto(f"{server.url}/r/project/overlays/")
    page.get_by_role("link", name="Add a lesson").click()
    page.get_by_label("Lesson", exact=True).fill(f"Never paste {MARKUP}")
    page.get_by_role("button", name="Propose the lesson").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert checkout.read(".ievo/evolution/project.md").endswith(f"\n\nNever paste {MARKUP}\n")
