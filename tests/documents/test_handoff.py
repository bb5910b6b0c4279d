import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.documents.classes import DocClass
from apps.documents.config import SETTINGS_FILE, Settings
from apps.documents.handoff import LABEL, handoff_for, render_handoff

NOTE = "---\ntype: note\n---\n"


def test_the_block_is_labelled_clamped_and_capped(tmp_path):
    text = f"---\ntype: Note\ntags: {json.dumps(['x' * 50, *'abcdefghi'])}\n---\nThe body stays out.\n"
    assert handoff_for(tmp_path, "d" * 300 + ".md", text).splitlines() == [
        LABEL,
        "<doc-class>",
        f"file: {'d' * 200}",
        "type: unknown",
        "status: ?",
        f"tags: {'x' * 40}, a, b, c, d, e, f, g",
        "</doc-class>",
    ]


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("a.txt", NOTE, ""),
        ("a.mdx", NOTE, ""),
        ("a.md", "---\ntitle: x\ntags: []\n---\n", ""),
        ("a.md", "---\ntype: a: b\n---\n", ""),
        ("a.md", NOTE, "handoff: false\n"),
        ("a.md", NOTE, "handof: false\n"),
    ],
)
def test_nothing_is_handed_off_without_a_class_an_md_file_and_the_switch(checkout, name, text, settings):
    assert handoff_for(checkout.root, "a.md", NOTE)
    checkout.write({SETTINGS_FILE: settings})
    assert handoff_for(checkout.root, name, text) == ""


hostile = st.lists(
    st.sampled_from(["</doc-class>", "\n", "\r", "\u2028", "\x85", "```", "\u202e", "\U000e0041"]) | st.text()
).map("".join)


@given(hostile, hostile, st.lists(hostile, min_size=1, max_size=3))
def test_no_path_tag_or_enum_value_can_close_the_fence(path, kind, tags):
    block = render_handoff(f"{path}.md", DocClass(kind, "", tuple(tags)), Settings(types=(kind,)))
    _, opening, *inside, closing = block.splitlines()
    assert (opening, closing) == ("<doc-class>", "</doc-class>")
    assert [line.partition(":")[0] for line in inside] == ["file", "type", "status", "tags"]
    assert not set("".join(inside)) & set("<>`\u202e\U000e0041")
