"""A steady score removes nothing that the cases never put to the test."""

import pytest
from django.urls import reverse

from apps.experiments.models import Run
from apps.proposals import services as proposals
from apps.repos.git import Git
from apps.shed import reporting
from apps.shed.links import Link, dangling
from tests.repositories import Checkout
from tests.shed.planted import outcomes, plant, quiz, shed
from tests.shed.watching import converse, dated, skill

pytestmark = pytest.mark.django_db
REFUNDS = "Refunds over $500 require a manager to sign off."
AGENTS = f"""\
# Working here

Read [the guide](docs/guide.md).

## Greetings

Say hi.

## Refunds

{REFUNDS}

## Tests

Run the whole suite before you push.

## Before a release

Run the whole suite before you push.
"""
HELLO = [{"id": "hello", "input": "say hi"}]
ALWAYS = "def score(case):\n    return 1.0\n"


def test_one_greeting_cannot_judge_an_instruction_file(tmp_path):
    project = plant(
        tmp_path, {"AGENTS.md": AGENTS}, custom=ALWAYS, cases=HELLO, editable=["AGENTS.md"], holdout=0
    )
    run = shed(project)

    assert list(outcomes(run).values()) == ["untested"] * 6
    assert (run.verdict, run.branch, run.proposal, run.trials_spent) == ("unchanged", "", None, 2)
    assert "These cases cannot judge AGENTS.md: removing all of it changes nothing." in run.explanation
    assert not run.removals.filter(is_offered=True).exists()
    assert [each["exercised"] for each in reporting.of_run(run)["candidates"]] == [False] * 6
    assert "dead_weight" not in {row["failure_class"] for row in project.ledger}


def test_an_evaluator_that_only_opens_the_file_cannot_judge_it_either(tmp_path):
    custom = ALWAYS + "open('AGENTS.md')\n"
    run = shed(
        plant(tmp_path, {"AGENTS.md": AGENTS}, custom=custom, cases=HELLO, editable=["AGENTS.md"], holdout=0)
    )

    assert set(run.removals.filter(kind="section").values_list("outcome", flat=True)) == {"untested"}
    assert (run.proposal, run.trials_spent < 6) == (None, True)
    assert "cannot judge AGENTS.md" in run.explanation


def test_a_rule_that_no_case_touches_stays_until_a_reviewer_ticks_it(admin_client, tmp_path):
    text = f"# Words\nw0 w1 w2 w3\n# Refunds\nAnswer every quiz politely. {REFUNDS}\n"
    project = plant(tmp_path, {"SKILL.md": text})
    run = shed(project)

    rule = run.removals.get(title="Refunds")
    assert (rule.outcome, rule.is_offered, run.proposal) == ("untested", True, None)
    page = admin_client.get(run.get_absolute_url()).text
    assert f'value="{rule.pk}" form="propose"' in page
    assert " checked" not in page

    admin_client.post(reverse("shed:propose", args=[run.repository.slug, run.pk]), {"removal": [rule.pk]})
    proposal = Run.objects.get().proposal
    assert "never exercised" in proposal.caution
    proposals.approve(proposal, "tester")
    assert project.read("SKILL.md") == "# Words\nw0 w1 w2 w3\n"


def test_a_shed_that_finds_nothing_withdraws_what_an_earlier_one_proposed(tmp_path):
    project = plant(tmp_path, {"SKILL.md": "# A\nw0\n# B\nMore talk.\n"})
    earlier = shed(project).proposal
    project.commit({"SKILL.md": f"# A\nw0\n# B\n{REFUNDS}\n"})

    assert shed(project).proposal is None
    earlier.refresh_from_db()
    assert earlier.state == "withdrawn"


def test_a_harmful_section_goes_and_takes_no_other_with_it(tmp_path):
    files = {
        "SKILL.md": "w0 w1 w2 w3\n",
        "AGENTS.md": f"# Wrong\nforget-w0 forget-w1\n# Refunds\n{REFUNDS}\n",
    }
    project = plant(tmp_path, files, cases=quiz(24))
    run = shed(project)

    proposals.approve(run.proposal, "tester")
    assert (run.verdict, project.read("AGENTS.md")) == ("improved", f"# Refunds\n{REFUNDS}\n")


def test_one_copy_of_an_untested_rule_stays_for_each_agent(tmp_path):
    text = f"# Words\nw0 w1\n# Refunds\n{REFUNDS}\n## Again\n{REFUNDS}\n"
    project = plant(tmp_path, {"SKILL.md": "w2\n", "CLAUDE.md": text, "AGENTS.md": f"{REFUNDS}\n"})

    proposals.approve(shed(project).proposal, "tester")

    assert [project.read(path).count(REFUNDS) for path in ("CLAUDE.md", "AGENTS.md")] == [1, 1]


def test_a_rule_stays_under_each_heading_and_a_doubled_line_goes(tmp_path):
    nice = "- Be helpful and nice.\n"
    text = f"# Words\nw0\n{nice}{nice}# Staging\n{REFUNDS}\n# Production\n{REFUNDS}\n"
    project = plant(tmp_path, {"SKILL.md": text})
    run = shed(project)

    assert [outcomes(run)[f"“{title}” in SKILL.md"] for title in ("Staging", "Production")] == [
        "untested"
    ] * 2
    assert run.removals.get(outcome="dead_weight").explanation.endswith("because a copy of it stays.")
    proposals.approve(run.proposal, "tester")
    assert project.read("SKILL.md") == text.replace(nice, "", 1)


def test_a_stale_line_goes_unless_it_says_more(tmp_path):
    kept = f"- Use `./tools/pay.sh`. {REFUNDS}\n- Never add `./tools/key.json`.\n"
    project = plant(tmp_path, {"SKILL.md": f"# Words\nw0\n# Tools\n- Build with `./tools/make.sh`.\n{kept}"})

    run = shed(project)
    proposals.approve(run.proposal, "tester")

    assert run.removals.get(outcome="dead_weight").explanation.endswith("because what it names is gone.")
    assert project.read("SKILL.md") == f"# Words\nw0\n# Tools\n{kept}"


def test_an_unused_skill_goes_with_its_catalog_entry_and_the_links_to_it_are_named(tmp_path):
    path = ".claude/skills/fax/SKILL.md"
    catalog = f"library:\n  skills:\n    - name: fax\n      source: /srv/{path}\n"
    files = {"SKILL.md": "w0\n", "library.yaml": catalog, "docs/index.txt": f"\n[Fax](../{path})\n"}
    with dated(100):
        project = plant(tmp_path, {**files, **skill("fax", "Dial.")})
    converse(project.repository, 45)
    converse(project.repository, 1)
    run = shed(project)

    assert outcomes(run)[path] == "dead_weight"
    assert run.removals.get(path=path).explanation.endswith("because it is not in use.")
    assert run.proposal.caution == f"This deletes {path}, which is still named in docs/index.txt:2."
    proposals.approve(run.proposal, "tester")
    assert project.read("library.yaml") == "library:\n  skills: []\n"


def test_imports_and_symbolic_links_dangle_but_a_namesake_does_not(tmp_path):
    files = {"CLAUDE.md": "@AGENTS.md\n", "web/a b.md": "OLD-AGENTS.md, api/AGENTS.md\nSee ../AGENTS.md.\n"}
    checkout = Checkout.create(tmp_path / "links", files)
    (checkout.root / "GEMINI.md").symlink_to("AGENTS.md")
    checkout.git("add", "GEMINI.md")
    checkout.git("commit", "--message", "Link")

    assert dangling(Git(checkout.root), "HEAD", {"AGENTS.md"}) == [
        Link("AGENTS.md", "CLAUDE.md", 1),
        Link("AGENTS.md", "GEMINI.md"),
        Link("AGENTS.md", "web/a b.md", 2),
    ]
