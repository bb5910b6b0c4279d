import pytest

from apps.activity import services as activity
from tests.repositories import Checkout

COVERING = "---\nname: my-own-style\ndescription: House style.\n---\n## Do\n- Use single quotes.\n"


@pytest.mark.parametrize("opted_in", [False, True])
def test_skills_in_the_home_folder_are_read_only_after_the_opt_in(
    opted_in, evolve, converse, repository, checkout, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Checkout(tmp_path / "home").write({".claude/skills/my-own-style/SKILL.md": COVERING})
    if opted_in:
        activity.opt_in(repository, "tester")

    *_, report = (evolve(converse("No, use single quotes.")) for _ in range(3))

    assert ("my-own-style" in checkout.read(".omp/self-evolve/log.md")) == opted_in
    assert len(report.drafts) == (0 if opted_in else 1)
