import pytest

from apps.agentfiles.markdown import LINK, fenced_lines, heading_of, headings, is_table_ruler, list_marker
from apps.experiments.proposers.passages import removable


@pytest.mark.parametrize(
    ("line", "heading"),
    [
        ("## Title ##\r\n", (2, "Title")),
        ("   # C#", (1, "C#")),
        ("###\r\n", (3, "")),
        ("#hashtag", None),
        ("    # code", None),
        ("####### seven", None),
    ],
)
def test_a_heading_has_a_level_and_a_title(line, heading):
    assert heading_of(line) == heading


def test_a_comment_in_code_is_no_heading():
    assert headings(["```", "# a", "```", "# b"]) == [(3, (1, "b"))]


def test_a_fence_left_open_can_hold_the_rest():
    assert fenced_lines(["a", "```", "b"], unclosed=True) == {1, 2}


def test_lists_tables_and_links():
    assert [list_marker(line) for line in ("  2) a", "• a", "-a", "**a** b")] == ["  2) ", "• ", "", ""]
    assert [is_table_ruler(line) for line in ("|:-|-|", "--- | ---", "---", "- |")] == [
        True,
        True,
        False,
        False,
    ]
    assert LINK.findall('[a](b.md#c "Title"), [d](<e f.md>) and [g] (h)') == ["b.md#c", "e f.md"]


def test_an_item_is_removed_with_all_of_its_code():
    item = "- Build it:\n  ```sh\n  make\n\n  # and then\n  make install\n  ```\n"
    text = f"{item}- Keep it short.\n"

    assert [text[each.start : each.end] for each in removable(text)] == [item, "- Keep it short.\n"]
