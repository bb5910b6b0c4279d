import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agentfiles.frontmatter import split_frontmatter
from apps.repos.objects import Blob
from apps.shed.rules.candidates import candidates
from apps.shed.rules.components import components_of, entries_in, removal
from apps.shed.rules.flags import Flag
from apps.targets.surface.markers import fixed_text

GUIDE = """\
---
name: guide
---
# Guide

Be brief.

## Build

### Fast

Run make.

```sh
# not a heading
```

### Slow

Run make all.

Style
-----

Use tabs.
"""


def without(content, *titles, path="SKILL.md"):
    files = {path: Blob(content if isinstance(content, bytes) else content.encode())}
    chosen = [each for each in components_of(path, files[path]) if each.title in titles]
    assert len(chosen) == len(titles)
    return removal(files, chosen)[path].content


def test_a_file_and_each_section_with_text_of_its_own_can_go():
    found = components_of("SKILL.md", Blob(GUIDE.encode()))
    assert [each.title for each in found] == ["", "Guide", "Fast", "Slow", "Style"]
    assert removal({"SKILL.md": Blob(GUIDE.encode())}, found[:2]) == {"SKILL.md": None}


def test_a_heading_goes_with_the_last_text_under_it_but_the_title_stays():
    assert without(GUIDE, "Slow").decode() == GUIDE.replace("### Slow\n\nRun make all.\n\n", "")
    head = "---\nname: guide\n---\n# Guide\n"
    assert without(GUIDE, "Fast", "Slow", "Style").decode() == f"{head}\nBe brief.\n"
    assert without(GUIDE, "Guide", "Fast", "Slow", "Style").decode() == head


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_a_removal_keeps_the_way_that_the_file_was_saved(mark, encoding):
    def saved(text):
        return mark + text.replace("\n", "\r\n").encode(encoding)

    assert without(saved(GUIDE), "Fast") == saved(without(GUIDE, "Fast").decode())


@pytest.mark.parametrize(("path", "content"), [("run.py", b"# One\na\n# Two\nb\n"), ("logo.md", b"\0\xff")])
def test_a_script_or_a_binary_file_goes_only_whole(path, content):
    assert [each.kind for each in components_of(path, Blob(content))] == ["file"]


def test_fixed_text_keeps_its_file_and_its_heading():
    fixed = "<!-- overgraft:fixed -->\nNever push.\n<!-- /overgraft:fixed -->\n"
    text = f"## Safety\n{fixed}Chatter.\n## Rest\nMore.\n"
    assert [each.kind for each in components_of("A.md", Blob(text.encode()))] == ["section", "section"]
    assert without(text, "Safety", "Rest", path="A.md").decode() == f"## Safety\n{fixed}"


PIECES = [
    "# A",
    "## B",
    "text",
    "",
    "```",
    "---",
    "<!-- overgraft:fixed -->",
    "<!-- /overgraft:fixed --> tail",
]
PIECES += ["# overgraft:editable", "# /overgraft:editable", "§"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(["", "---\nname: a\n---\n"]), st.data()
)
def test_no_removal_touches_fixed_text_or_frontmatter(lines, head, data):
    text = head + "\n".join(["Start", *lines])
    files = {"A.md": Blob(text.encode())}
    parts = [each for each in components_of("A.md", files["A.md"]) if each.lines]
    chosen = [each for each in parts if data.draw(st.booleans())]
    for blob in removal(files, chosen).values():
        after = blob.content.decode()
        assert len(after) < len(text)
        assert fixed_text(after) == fixed_text(text)
        assert after.startswith(split_frontmatter(text).head)


@pytest.mark.parametrize(
    ("gone", "left"), [("a", "b\n§\nc"), ("b", "a\n§\nc"), ("c", "a\n§\nb\n"), ("ab", "c")]
)
def test_a_hermes_entry_takes_one_separator_along(gone, left):
    files = {"MEMORY.md": Blob("a\n§\nb\n§\nc".encode())}
    entries = [entry for quote in gone for entry in entries_in("MEMORY.md", files["MEMORY.md"], quote)]
    assert removal(files, entries)["MEMORY.md"].content.decode() == left


def test_flags_join_their_components_and_those_outside_the_surface_are_listed():
    files = {"A.md": Blob(GUIDE.encode()), "MEMORY.md": Blob(b"- One\n- Two\n")}
    flags = [
        Flag("duplicate", "A.md", "Twice.", "Use tabs.", 25),
        Flag("unreferenced", "MEMORY.md", "Old.", "- Two", 2),
        Flag("unused", "other/SKILL.md", "Idle."),
    ]
    flagged = [each for each in candidates(files, flags, "Not editable.") if each.flags]
    assert [(each.component.name, each.component.kind, each.reason, each.obstacle) for each in flagged] == [
        ("“Style” in A.md", "section", "Twice.", ""),
        ("“Two” in MEMORY.md", "entry", "Old.", ""),
        ("other/SKILL.md", "file", "Idle.", "Not editable."),
    ]
