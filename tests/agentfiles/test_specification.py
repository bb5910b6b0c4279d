import pytest

from apps.agentfiles.specification import check_skill


def check(extra="", *, name="tidy", description="Tidies.", body="", folder=None):
    text = f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}"
    return check_skill(text, folder_name=folder or name)


def test_a_skill_with_every_specified_field_and_claude_codes_own_is_clean():
    extra = 'license: MIT\ncompatibility: git\nmetadata:\n  v: "1"\nallowed-tools: Read Grep\nmodel: haiku\n'
    assert check(extra) == []


def test_the_description_limit_counts_characters():
    assert check(description="語" * 400) == check(description="語" * 1024) == []
    (violation,) = check(description="語" * 1025)
    assert (violation.line, violation.severity) == (3, "error")
    assert "1,025 characters" in violation.message


@pytest.mark.parametrize("name", ["Tidy", "-tidy", "tidy-", "ti--dy", "ti_dy", "ti dy", "x" * 65, "12"])
def test_a_bad_name_is_an_error_at_its_line(name):
    assert [(each.line, each.severity) for each in check(name=name)] == [(2, "error")]


def test_the_name_must_equal_the_folder_in_any_unicode_form():
    assert check(name="café", folder="cafe\u0301") == []
    assert "`other`" in check(folder="other")[0].message


@pytest.mark.parametrize(
    ("extra", "severity", "cause"),
    [
        (f"compatibility: {'x' * 501}\n", "error", "limit is 500"),
        ("compatibility:\n", "error", "empty"),
        ("metadata: [a]\n", "error", "map of text"),
        ("metadata: {version: 1.0}\n", "warning", "version"),
        ("allowed-tools: [Read]\n", "warning", "spaces"),
        ("argument-hint: [ticket]\n", "warning", "quotes"),
        ("allowed_tools: Read\n", "warning", "Did you mean `allowed-tools`?"),
        ("owner: infra\n", "warning", "under `metadata`"),
    ],
)
def test_an_optional_field_is_checked_at_its_line(extra, severity, cause):
    (violation,) = check(extra)
    assert (violation.line, violation.severity) == (4, severity)
    assert cause in violation.message


def test_missing_parts_are_named():
    assert "no frontmatter" in check_skill("# Tidy\n", folder_name="tidy")[0].message
    assert "`description` is missing" in check_skill("---\nname: a\n---\n", folder_name="a")[0].message
    assert "`description` is empty" in check(description="")[0].message


def test_length_is_advice():
    assert check(body="x\n" * 496) == []
    assert [(each.line, each.severity) for each in check(body="x\n" * 497)] == [(501, "warning")]
    assert "tokens" in check(body="word " * 5000)[0].message
