"""A write to a hard link that is cut off."""

import pytest

from apps.core import files


@pytest.fixture
def names(tmp_path):
    (tmp_path / "a.md").write_text("the old text\n")
    (tmp_path / "b.md").hardlink_to(tmp_path / "a.md")
    return tmp_path / "a.md", tmp_path / "b.md"


def die_before_the_write_in_place(path):
    def die(*_):
        raise SystemExit

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(files, "_overwrite", die)
        with pytest.raises(SystemExit):
            files.write_atomically(path, b"new\n")


def test_a_crash_leaves_both_names_whole_and_the_next_write_joins_them(names, tmp_path):
    die_before_the_write_in_place(names[0])
    assert [name.read_text() for name in names] == ["new\n", "the old text\n"]

    files.write_atomically(names[0], b"newer\n")

    assert (names[1].read_text(), names[0].samefile(names[1])) == ("newer\n", True)
    assert sorted(tmp_path.iterdir()) == list(names)


def test_an_edit_of_the_other_name_after_a_crash_is_kept(names):
    die_before_the_write_in_place(names[0])
    names[1].write_text("mine\n")

    files.finish_linked_write(names[0])

    assert [name.read_text() for name in names] == ["new\n", "mine\n"]


def test_a_disk_that_fills_half_way_leaves_the_old_text_under_both_names(names, tmp_path, monkeypatch):
    real = files._overwrite

    def fill_up(file, content):
        real(file, content[:13])
        if len(content) > 13:
            raise OSError("No space left on device")

    monkeypatch.setattr(files, "_overwrite", fill_up)
    with pytest.raises(OSError, match="No space"):
        files.write_atomically(names[0], b"a much longer new text\n")

    assert (names[0].read_text(), names[0].samefile(names[1])) == ("the old text\n", True)
    assert sorted(tmp_path.iterdir()) == list(names)
