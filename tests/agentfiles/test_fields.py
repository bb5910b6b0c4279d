import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agentfiles.fields import read_fields


def test_a_colon_in_a_value_names_its_line_and_offers_quoting():
    fields = read_fields("---\nname: ship\ndescription: Use for deploys: staging only\n---\nBody\n")
    assert fields.values == {"name": "ship", "description": "Use for deploys: staging only"}
    assert fields.error.line == 3
    assert 'description: "Use for deploys: staging only"' in fields.error.message
    assert (fields.line_of("description"), fields.body_line) == (3, 5)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("argument-hint", "[ticket] [branch]"),
        ("paths", "{api,web}/**/*.py"),
        ("globs", "*.ts"),
        ("a", '"open'),
    ],
)
def test_a_value_that_is_not_yaml_is_recovered_beside_the_others(key, value):
    fields = read_fields(f"---\ntools:\n- Read\n{key}: {value}\n# note\nlast: 2\n---\n")
    assert fields.values == {"tools": ["Read"], key: value, "last": 2}
    assert fields.error.line == 4
    assert "in quotes" in fields.error.message


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\nname: tidy\n---\n",
        "---\r\nname: tidy\r\n---\r\n",
        "---\nname: tidy\n---",
        "---\rname: tidy\r---",
    ],
)
def test_a_bom_other_line_ends_and_an_end_at_the_fence_are_read(text):
    fields = read_fields(text)
    assert (fields.values, fields.error, fields.line_of("name")) == ({"name": "tidy"}, None, 2)


def test_a_folded_value_is_joined():
    fields = read_fields("---\ndescription: >-\n  Tidy the\n  changelog\n---\n")
    assert fields.values["description"] == "Tidy the changelog"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\nname: a\n\n# Title\n", 1, "never closed"),
        ("---\n- a\n---\n", 2, "key: value"),
        ("---\na: 1\na: 2\n---\n", 3, "duplicate key"),
        ("---\na:\n\tb: 1\n---\n", 3, "tab"),
        (f"---\na: {'x' * 70_000}\n---\n", 1, "65,536"),
    ],
    ids=["unclosed", "list", "duplicate", "tab", "long"],
)
def test_other_faults_name_their_cause(text, line, cause):
    error = read_fields(text).error
    assert error.line == line
    assert cause in error.message


ALIASES = f"[&a {'x' * 9000}, &b [{'*a, ' * 99}], [{'*b, ' * 99}]]"


@pytest.mark.parametrize(
    "value",
    [ALIASES, "0x" + "f" * 5000, "!!float", "!!omap [a: 1, a: 2]", '"\\UFFFFFFFF"'],
    ids=["aliases", "number", "empty tag", "repeated key", "escape"],
)
def test_a_value_that_could_not_be_printed_is_an_error_and_stays_as_typed(value):
    fields = read_fields(f"---\nname: a\ndescription: {value}\n---\n")
    assert (fields.error.line, fields.values["description"]) == (3, value)


def test_text_gives_numbers_as_typed():
    assert read_fields("---\ndescription: 1.10\n---\n").text("description") == "1.10"


@pytest.mark.parametrize("text", ["", "# Title\n", "---\n\nA rule, then prose.\n", "---\n---\n"])
def test_no_fields_is_no_error(text):
    assert (read_fields(text).values, read_fields(text).error) == ({}, None)


@given(
    st.lists(st.sampled_from([*"ab:#-[]{}\"'*&!|>?%@, \t\n\n", "k: ", "\nk: ", "!!int ", "<<: "])).map(
        "".join
    )
)
def test_any_frontmatter_is_read_and_an_error_points_into_it(yaml):
    fields = read_fields(f"---\nname: kept\n{yaml}\n---\n")
    assert "name" in fields.values
    assert fields.error is None or 1 <= fields.error.line <= fields.body_line


@given(st.dictionaries(st.sampled_from("abcd"), st.text(st.characters(max_codepoint=0xD7FF))))
def test_one_broken_line_never_changes_the_other_values(values):
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in values.items())
    assert read_fields(f"---\nbad: x: y\n{lines}---\n").values == {"bad": "x: y", **values}


@pytest.mark.parametrize("yaml", ["description:\tTidy up", "description: Tidy\tup\t# why"])
def test_a_tab_after_the_indentation_is_valid(yaml):
    fields = read_fields(f"---\n{yaml}\n---\n")
    assert (fields.text("description"), fields.error) == ("Tidy up", None)
