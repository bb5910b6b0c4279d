import re
from importlib.util import find_spec

import pytest

from tests.docs.manual import PAGES, PROJECT, Page, spans

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)

# Examples of paths and test ids in a user's repository.
OF_A_USER = ("tests/fixtures/AGENTS.md", "tests/test_sums.py::Sums::test_adds[1]", "tests/sums.rs::adds")


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", page.prose)
    return re.findall(r'(?:\]\(|src(?:set)?=")(?!https?:)([^)#"]*)#?([^)"]*)', prose)


@each_page
def test_links_and_their_anchors_lead_somewhere(page):
    for name, anchor in links(page):
        target = page.path.parent / name if name else page.path
        assert target.exists(), name
        if anchor:
            assert anchor in Page(target, target.read_text()).anchors, f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = {name for name, _ in links(PAGES["README.md"].section("Docs"))}

    assert listed == {f"docs/{name}" for name in PAGES if name != "README.md"}


@each_page
def test_the_source_files_and_benchmarks_that_a_page_names_exist(page):
    paths = [each for each in spans(page.prose) if re.fullmatch(r"(apps|tests|benchmarks|\.ci)/\S*", each)]
    modules = re.findall(r"python -m ((?:benchmarks|tests)\.[\w.]+)", page.text)

    assert [each for each in paths if not (PROJECT / each).exists() and each not in OF_A_USER] == []
    assert [each for each in modules if find_spec(each) is None] == []


def test_the_pages_that_the_source_refers_to_exist():
    """A sample path, such as "docs/rota.md" in a form's hint, follows none of these words."""
    pattern = r"[Ss]ee docs/([a-z-]+\.md)|docs/([a-z-]+\.md) (?:says|lists|explains|has)"
    globs = ["apps/**/*.py", "benchmarks/**/*.py", "config/*.py", "overgraft/**/*.py", "templates/**/*.html"]
    source = "\n".join(path.read_text() for each in [*globs, "*.yml"] for path in PROJECT.glob(each))
    named = {"".join(groups) for groups in re.findall(pattern, source)}

    assert named
    assert named <= set(PAGES)
