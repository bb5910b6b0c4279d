import codecs
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.core.text import one_line
from apps.corrections.folder import Folder
from apps.corrections.rules.log import dismissal_note, entry_line, move_note, parse_log, relabel_note

LINE = "- 2026-03-01 | quotes | app.py | Used a | b."
PATH = ".omp/self-evolve/log.md"


def counts(*lines):
    return {topic: len(entries) for topic, entries in parse_log("\n".join(lines)).topics().items()}


def test_a_summary_may_hold_bars():
    (entry,) = parse_log(LINE).entries
    assert (entry.day, entry.topic, entry.area, entry.summary) == (
        date(2026, 3, 1),
        "quotes",
        "app.py",
        "Used a | b.",
    )


def test_hand_edits_are_read_and_broken_entries_are_named():
    log = parse_log(
        "# My ledger\n\nSome prose.\n  * 2026-3-2|`Quotes`|-|x\n- 2026-03-03 | quotes | no area\n"
        "- 2026-02-30 | quotes | - | no such day\n- yesterday | quotes | - | x\n# covered-by: style |"
        " quotes\n"
    )
    assert [entry.topic for entry in log.entries] == ["quotes", "quotes"]
    assert log.unread == [6, 7]
    assert log.covering("quotes") == ["style"]


def test_a_topic_is_counted_by_its_whole_label_alone():
    assert counts(LINE, "- 2026-03-01 | quotes-in-yaml | - | quotes") == {"quotes": 1, "quotes-in-yaml": 1}


def test_a_renamed_topic_also_takes_later_lines_under_its_old_name():
    assert counts(LINE, relabel_note("quotes", "style", merging=False), LINE) == {"style": 2}


def test_renaming_back_and_forth_makes_no_loop():
    there, back = (
        relabel_note("quotes", "style", merging=False),
        relabel_note("style", "quotes", merging=False),
    )
    assert counts(LINE, there, back, LINE) == {"quotes": 2}


def test_a_note_acts_on_one_of_two_identical_lines():
    second = parse_log(f"{LINE}\n{LINE}").entries[1]
    dismissed = dismissal_note(second, dismissed=True)
    assert counts(LINE, LINE, dismissed) == {"quotes": 1}
    assert counts(LINE, LINE, dismissed, dismissal_note(second, dismissed=False)) == {"quotes": 2}
    assert counts(LINE, LINE, move_note(second, "style")) == {"quotes": 1, "style": 1}
    assert counts(LINE, dismissed, LINE) == {"quotes": 2}


@given(st.text(), st.text())
def test_any_area_and_summary_make_exactly_one_entry(area, summary):
    (entry,) = parse_log(entry_line(date(2026, 3, 1), "quotes", area, summary)).entries
    assert (entry.topic, entry.summary) == ("quotes", one_line(summary.replace("\ufeff", "")))


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n")],
)
def test_appending_keeps_the_way_the_file_was_saved(checkout, mark, encoding, newline):
    saved = mark + f"{LINE}{newline}{LINE}".encode(encoding)
    checkout.write({PATH: saved})
    Folder(checkout.root).append([LINE])
    assert (checkout.root / PATH).read_bytes() == saved + f"{newline}{LINE}{newline}".encode(encoding)


@pytest.mark.parametrize(("added", "encoding"), [("déjà", "cp1252"), ("語", "utf-8")])
def test_appending_to_a_windows_file_never_mixes_encodings(checkout, added, encoding):
    checkout.write({PATH: "café\n".encode("cp1252")})
    Folder(checkout.root).append([added])
    assert (checkout.root / PATH).read_bytes() == f"café\n{added}\n".encode(encoding)


def test_a_ledger_in_another_encoding_is_refused_untouched(checkout):
    checkout.write({PATH: f"{LINE}\nはい、\n".encode("shift_jis")})
    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        Folder(checkout.root).append([LINE])


@pytest.mark.parametrize("name", [".omp", ".omp/self-evolve", ".omp/self-evolve/drafts"])
def test_a_link_cannot_carry_a_draft_into_a_live_skill_folder(checkout, name):
    live = checkout.root / ".claude/skills"
    live.mkdir(parents=True)
    (checkout.root / name).parent.mkdir(parents=True, exist_ok=True)
    (checkout.root / name).symlink_to(live)
    with pytest.raises(InputError, match="link"):
        Folder(checkout.root).create_draft("quotes", "text")
    assert list(live.iterdir()) == []
