from apps.corrections import drafts, promotion
from apps.proposals import services as proposals


def test_promotion_lists_the_skill_in_the_catalog(repository, checkout):
    checkout.commit({"library.yaml": "library:\n  skills: []\n"})
    draft = "---\nname: learned-quotes\ndescription: Quotes.\n---\nBody.\n"
    checkout.write({".omp/self-evolve/drafts/quotes/SKILL.md": draft})
    version = drafts.read_draft(repository, "quotes").version

    proposals.approve(promotion.promote(repository, "quotes", ".claude/skills", version, "tester"), "tester")

    assert checkout.read("library.yaml") == (
        "library:\n  skills:\n    - name: learned-quotes\n      description: Quotes.\n"
        f"      source: {checkout.root}/.claude/skills/learned-quotes/SKILL.md\n"
    )
