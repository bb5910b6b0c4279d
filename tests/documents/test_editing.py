import pytest

from apps.core.errors import InputError
from apps.documents.classes import Change, DocClass
from apps.documents.editing import changed, stamped
from apps.documents.reading import read_class

FINAL = Change(status="final")


def fenced(yaml):
    return f"---\n{yaml}\n---\nBody\n"


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            "# ask ops first\nowner: infra # rota\ndue: 2031-02-09\nstatus: draft",
            FINAL,
            "# ask ops first\nowner: infra # rota\ndue: 2031-02-09\nstatus: final",
        ),
        ("status:   'draft'  # why\nz: 1", FINAL, "status:   'final'  # why\nz: 1"),
        ("status:\tdraft\t# why", FINAL, "status:\tfinal\t# why"),
        ("status: >- # why\n  draft\n\nz: 1", FINAL, "status: >- # why\n  final\n\nz: 1"),
        ("status: |-\n  draft  \nz: 1", FINAL, "status: |-\n  final\nz: 1"),
        ("meta:\n  status: x", FINAL, "meta:\n  status: x\nstatus: final"),
        ("  a: 1", FINAL, "  a: 1\n  status: final"),
        ("{a: 1}", FINAL, "{a: 1, status: final}"),
        ("a: &x draft\nstatus: *x", FINAL, "a: &x draft\nstatus: final"),
        ("a: &x {status: b}\n<<: *x", FINAL, "a: &x {status: b}\n<<: *x\nstatus: final"),
        ("a: .nan", FINAL, "a: .nan\nstatus: final"),
        ("type: odd\nstatus: draft", Change(status="no"), 'type: odd\nstatus: "no"'),
        ("status: draft # why", Change(status=""), 'status: "" # why'),
        ("status: 1.10", Change(status="1.10"), "status: 1.10"),
        ("tags: ['a',  b]", Change(add_tags=("c",)), "tags: ['a',  b, c]"),
        ("tags: [a, 2031, c]", Change(remove_tags=("a",)), "tags: [2031, c]"),
        ("tags: [\n  a,\n  b,\n]", Change(tags=("b", "c")), "tags: [\n  b,\n  c,\n]"),
        ("tags:\n- a # one\n- b\nz: 1", Change(tags=("b", "1.10")), 'tags:\n# one\n- b\n- "1.10"\nz: 1'),
        ("tags:\n  - a\nz: 1", Change(tags=()), "tags: []\nz: 1"),
        ("tags: [null]", Change(tags=("null",)), 'tags: ["null"]'),
        ("tags: NULL", Change(tags=("a",)), "tags: [a]"),
        ("tags: a", Change(add_tags=("b",)), "tags: [a, b]"),
    ],
)
def test_an_edit_changes_only_its_own_bytes(before, change, after):
    assert changed(fenced(before), change, "a.md") == fenced(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("---\r\na: 1\r\n---", "---\r\na: 1\r\nstatus: final\r\n---"),
        ("---\n---\nBody", "---\nstatus: final\n---\nBody"),
        ("# Title\r\n", "---\r\nstatus: final\r\n---\r\n# Title\r\n"),
        ("---\n\nA rule, then prose.\n", "---\nstatus: final\n---\n---\n\nA rule, then prose.\n"),
        ("", "---\nstatus: final\n---\n"),
    ],
)
def test_fences_and_line_ends_stay_as_they_were(before, after):
    assert changed(before, FINAL, "a.md") == after


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (fenced("a: 1\ndescription: Use for deploys: staging only"), 3, "in quotes"),
        (fenced("argument-hint: [ticket] [branch]"), 2, "not valid YAML"),
        (fenced("paths: {api,web}/**/*.py"), 2, "not valid YAML"),
        (fenced("created: {{date}}"), 2, "placeholder"),
        (fenced("status: a\nstatus: b"), 3, "duplicate key"),
        (fenced("Just prose"), 2, "key: value"),
        (fenced("a: 1\nstatus:\n  phase: 2"), 3, "nested map"),
        (fenced("status: [a, b]"), 2, "several values"),
        (fenced("status: &s draft\nwas: *s"), 2, "alias"),
        ("---\nstatus: draft\n# Title\n", 1, "never closed"),
        ("\n---\nstatus: draft\n---\n", 1, "blank space"),
        ("+++\nstatus = 'draft'\n+++\n", 1, "TOML"),
        ("---\rstatus: draft\r---\r", 1, "bare CR"),
    ],
)
def test_an_unsafe_edit_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        changed(text, FINAL, "a.md")
    assert refusal.value.line == line


@pytest.mark.parametrize(
    ("yaml", "expected"),
    [
        ("type: no\nstatus: 1.10\ntags: [on, 007, 'a: b']", DocClass("no", "1.10", ("on", "007", "a: b"))),
        ("status: >-\n  Tidy the\n  changelog", DocClass(status="Tidy the changelog")),
        ("status: draft # why\ntags:\n- a\n-\n- b", DocClass(status="draft", tags=("a", "b"))),
        ("type: ~\ntags: a, b", DocClass(tags=("a, b",))),
    ],
)
def test_values_are_read_as_typed(yaml, expected):
    assert read_class(fenced(yaml), "a.md").doc_class == expected


def test_a_key_in_another_letter_case_is_named_in_a_warning():
    assert "“Status” is not read" in read_class(fenced("Status: draft"), "a.md").warnings[0]


def test_a_stamp_fills_only_what_is_missing():
    stamp = DocClass("note", "draft")
    assert stamped(fenced("type: odd"), stamp, "a.md") == fenced("type: odd\nstatus: draft\ntags: []")
    assert stamped(fenced("status:\ntags: a"), stamp, "a.md") == fenced("status: draft\ntags: a\ntype: note")


@pytest.mark.parametrize("typed", [{"status": "a\nb"}, {"type": "x" * 201}, {"tags": "a,\x1b[2J"}])
def test_a_value_with_a_control_character_or_over_the_limit_is_refused(typed):
    with pytest.raises(InputError):
        Change.typed(**typed)
