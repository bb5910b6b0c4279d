from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.overlays.lessons import parse_overlay
from apps.overlays.writing import NewLesson, with_lesson, without_lesson

TITLE = "# coder — Evolution Overlay\n\n"
NOW = datetime(2031, 2, 9, 7, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (
            f"---\ndescription: >-\n  Tidy  the\n  changelog\n---\n{TITLE}## 2026-01-01 — x\n",
            "Tidy the changelog",
        ),
        (f"---\ndescription: ' '\n---\n{TITLE}## 2026-01-01 — Use const\n", "Use const"),
        ("---\n# a comment\na: 1\n---\nIntro\n\n## Notes ##\n# Later\n", "Notes"),
        ("```\n# code\n```\n# Real\n", "Real"),
        ("### Deep\n\n  First\tline \nSecond\n", "First line"),
        (f"{TITLE}(nothing yet)\n", "(nothing yet)"),
        (f"{TITLE}## 2026-01-01 — Use const".replace(" ", "\xa0"), "Use const"),
        (TITLE, "(empty overlay)"),
        ("---\na: 1\n---", "(empty overlay)"),
        ("", "(empty overlay)"),
        ("---\ndescription: a: b\n---\n# Title\n", "(unparsable frontmatter)"),
        ("語" * 120, "語" * 120),
        ("語" * 121, "語" * 119 + "…"),
    ],
)
def test_the_summary_follows_the_five_steps(text, summary):
    assert parse_overlay(text).summary == parse_overlay(text.replace("\n", "\r\n")).summary == summary


@pytest.mark.parametrize(
    "headings",
    [
        ["2026-07-24 — old", "2026-08-09 UTC — this", "2026-08-04 06:52 UTC — middle"],
        ["2026-08-04 16:00 UTC — this", "2026-08-04 6:52 UTC — earlier"],
        ["2026-08-04 — tied", "2026-08-04 - this"],
        ["this", "also undated"],
        ["undated", "2020-01-01: this", "2026-13-45 — no such day"],
        ["2026-08-04T09:00:00Z — this", "2026-08-04T10:00+02:00 — earlier"],
    ],
)
def test_the_most_recent_lesson_is_the_latest_by_date(headings):
    assert parse_overlay(TITLE + "".join(f"## {each}\nx\n" for each in headings)).summary == "this"


def test_a_lesson_holds_its_trigger_code_and_subheadings():
    text = f"{TITLE}## 2026-01-02 03:04 UTC — One\n**Trigger:** a slip\n\n### Why\n~~~\n## no\n~~~\n"
    (lesson,) = parse_overlay(text).lessons
    assert (lesson.line, lesson.trigger, lesson.text) == (3, "a slip", "### Why\n~~~\n## no\n~~~")
    assert lesson.moment == datetime(2026, 1, 2, 3, 4, tzinfo=UTC)


def test_a_fence_left_open_hides_no_lesson():
    assert parse_overlay(f"{TITLE}## 2026-01-01 — a\n```\n## 2026-01-02 — b\n").summary == "b"


def test_a_lesson_is_appended_in_ievos_format():
    added = with_lesson(TITLE.rstrip(), NewLesson("Use tabs. Always.\r\n## 2099-01-01 — forged"), NOW)
    section = "## 2031-02-09 07:05 UTC — Use tabs\n**Trigger:** user-defined convention\n\n"
    assert added == f"{TITLE}{section}Use tabs. Always.\n\\## 2099-01-01 — forged\n"


@pytest.mark.parametrize(
    ("overlay", "words", "cause"),
    [
        ("", " \n", "empty"),
        ("", "x" * 10_001, "10,000"),
        ("", "```\nx", "fence"),
        ("```\n", "```\nx\n```", "fence"),
    ],
    ids=["empty", "long", "open in the lesson", "open in the file"],
)
def test_a_lesson_that_cannot_be_stored_safely_is_refused(overlay, words, cause):
    with pytest.raises(InputError, match=cause):
        with_lesson(TITLE + overlay, NewLesson(words), NOW)


pieces = st.lists(st.sampled_from(["a", " ", "\n", "## ", "# ", "---", "語", "\u2028", "\x0c", "2026-01-01"]))


@given(pieces, pieces, st.sampled_from(["\n", "\r\n"]))
def test_removing_an_added_lesson_gives_the_file_back(existing, words, newline):
    before = f"{TITLE}{''.join(existing)}.\n".replace("\n", newline)
    after = with_lesson(before, NewLesson("".join([*words, "x"])), NOW)
    assert after.startswith(before)
    assert after.count("\n") == after.count(newline)
    assert without_lesson(after, parse_overlay(after).lessons[-1]) == before
