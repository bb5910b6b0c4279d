from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.agentfiles.catalog.splicing import Catalog
from apps.agentfiles.catalog.updating import Home, SkillChange, updated
from apps.proposals import services
from apps.proposals.catalog import with_catalog_commit, with_catalog_edits
from apps.proposals.edits import Edit, edits_between
from apps.repos.objects import Blob, write_commit

HOME = Home(Path("/srv/shop"), "git@github.com:acme/shop.git")
BASE = "https://github.com/acme/shop/blob/main"
TIDY = "skills/tidy/SKILL.md"
CATALOG = f"""\
default_dirs:
  skills:
    - default: .claude/skills/

library:
  skills:
    # Ours
    - name: deploy
      description: 'Ships it'
      source: {BASE}/skills/deploy/SKILL.md
      requires: [skill:tidy]

    - name: tidy
      description: >-
        Tidies
        things
      source: {BASE}/{TIDY}  # moved in May

  # Nothing yet
  agents: []
"""


def skill(name, description, body="Body.\n"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"


def after(text, path, before, now, home=HOME):
    return updated(Catalog(text, "library.yaml"), [SkillChange(path, before, now)], home).text


def test_a_changed_description_replaces_only_that_value():
    text = after(CATALOG, TIDY, skill("tidy", "Old"), skill("tidy", '"New: better"'))
    assert text == CATALOG.replace(">-\n        Tidies\n        things", '"New: better"')
    text = after(CATALOG, "skills/deploy/SKILL.md", skill("deploy", "Old"), skill("deploy", "It's new"))
    assert text == CATALOG.replace("'Ships it'", "'It''s new'")


def test_the_catalogs_own_wording_stands_while_the_description_does():
    assert after(CATALOG, TIDY, skill("tidy", "Old"), skill("tidy", "Old", "Better.\n")) == CATALOG


def test_an_installed_copy_leaves_the_entry_of_its_original():
    elsewhere = Home(Path("/srv/blog"), "https://github.com/acme/blog")
    assert after(CATALOG, TIDY, skill("tidy", "Old"), skill("tidy", "New"), elsewhere) == CATALOG


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "follows"), [("lint", "[skill:tidy]\n\n"), ("zip", "May\n\n"), ("add", "Ours\n")]
)
def test_a_new_skill_takes_its_place_in_order_and_can_be_removed(name, follows, newline):
    path, catalog = f"skills/{name}/SKILL.md", CATALOG.replace("\n", newline)
    entry = f"    - name: {name}\n      description: Does it\n      source: {BASE}/{path}\n\n"
    text = after(catalog, path, None, skill(name, "Does it"))
    assert text == CATALOG.replace(follows, follows + entry).replace("\n", newline)
    assert after(text, path, skill(name, "Does it"), None).split() == catalog.split()


@pytest.mark.parametrize(
    "skills",
    [
        " []  # none\n",
        "\n",
        " null",
        " [{name: a}]\n",
        "\n  - name: a\n    description:",
        "\n  -   name: a\n",
    ],
)
@settings(max_examples=20)
@given(description=st.text(min_size=1, max_size=30).map(str.strip).filter(bool))
def test_any_description_reads_back_from_any_layout(skills, description):
    catalog = Catalog(f"library:\n  skills:{skills}", "library.yaml")
    entry = {"name": "b", "description": description, "source": "/srv/b/SKILL.md"}
    assert catalog.added(entry).entries == [*catalog.entries, entry]


def test_the_catalog_is_merged_with_the_measured_commit_and_undone_with_it(repository, checkout):
    base = checkout.commit({"library.yaml": "\ufeff" + CATALOG, TIDY: skill("tidy", "Old")})
    change = {TIDY: Blob(skill("tidy", "New").encode())}
    measured = write_commit(repository.git, [base], change, message="Reword", time=1)
    commit, note = with_catalog_commit(repository, base, measured)
    assert (checkout.git("rev-parse", f"{commit}^"), note) == (measured, " It also updates library.yaml.")
    details = {"commit": commit, "base_commit": base, "base_branch": "main", "branch": "overgraft/run-1"}
    edits = edits_between(repository.git, base, commit)
    proposal = services.propose(repository, edits, source="test", title="Reword", by="tester", **details)
    services.approve(proposal, "tester")
    assert "description: New\n" in checkout.read("library.yaml")
    services.undo(proposal, "tester")
    assert checkout.read("library.yaml") == "\ufeff" + CATALOG


@pytest.mark.parametrize(
    ("text", "note"), [("books: [Emma]\n", ""), ("library:\n  skills: [\n", "not valid YAML")]
)
def test_another_kind_of_file_or_a_broken_one_never_holds_up_the_change(repository, checkout, text, note):
    checkout.write({"library.yaml": text})
    edits = [Edit(TIDY, None, Blob(skill("tidy", "New").encode()))]
    all_edits, said = with_catalog_edits(repository, edits)
    assert all_edits == edits
    assert note in said
    assert bool(said) == bool(note)
