import os
import subprocess
import sys
from pathlib import Path

import pytest

from apps.vetting.errors import RefusedInputError
from apps.vetting.notes.reading import read_notes
from apps.vetting.notes.selftest import COMPLETE


def saved(path, content=COMPLETE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(path):
    with pytest.raises(RefusedInputError) as caught:
        read_notes(path)
    return caught.value.code


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_notes_saved_on_windows_read_the_same(tmp_path, encoding):
    assert read_notes(saved(tmp_path / "n.txt", COMPLETE.replace("\n", "\r\n").encode(encoding))) == COMPLETE


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("notes.txt", " \n", "missing_notes"),
        ("notes.txt", "x" * 200_001, "input_too_large"),
        ("notes.txt", b"\x89PNG\0", "unreadable_input"),
        (".notes.txt", COMPLETE, "hidden_path_refused"),
        (".private/notes.txt", COMPLETE, "hidden_path_refused"),
        (".env", COMPLETE, "sensitive_path_refused"),
        ("API_Token.txt", COMPLETE, "sensitive_path_refused"),
        ("server.pem", COMPLETE, "sensitive_path_refused"),
        ("secrets/notes.txt", COMPLETE, "sensitive_path_refused"),
        (".ssh/old/notes.txt", COMPLETE, "sensitive_path_refused"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_refusal_has_its_code(tmp_path, name, content, code):
    assert refusal(saved(tmp_path / name, content)) == code


def test_the_limit_counts_characters(tmp_path):
    assert len(read_notes(saved(tmp_path / "notes.txt", "語" * 200_000))) == 200_000


def test_a_huge_file_is_refused_without_being_read(tmp_path):
    path = saved(tmp_path / "notes.txt")
    os.truncate(path, 2**40)
    assert refusal(path) == "input_too_large"
    path.unlink()


def test_links_folders_and_pipes_are_refused(tmp_path):
    (tmp_path / "link.txt").symlink_to(saved(tmp_path / "real" / "notes.txt"))
    (tmp_path / "dangling.txt").symlink_to("gone")
    (tmp_path / "linked").symlink_to("real")
    os.mkfifo(tmp_path / "pipe")
    for name in ("link.txt", "dangling.txt", "linked/notes.txt"):
        assert refusal(tmp_path / name) == "symlink_input_refused"
    assert refusal(tmp_path / "real") == refusal(tmp_path / "pipe") == "not_a_file"
    assert refusal(tmp_path / "gone.txt") == "missing_notes"


def test_a_repository_may_lie_under_a_dotted_folder(tmp_path, monkeypatch):
    root = tmp_path / ".work" / ".project"
    (root / ".git").mkdir(parents=True)
    assert (
        read_notes(saved(root / "notes.txt")) == read_notes(saved(root / "docs/token-counter.md")) == COMPLETE
    )
    assert refusal(saved(root / ".cache/a/notes.txt")) == "hidden_path_refused"
    monkeypatch.chdir(root / "docs")
    assert read_notes(Path("../notes.txt")) == COMPLETE


def test_the_working_folder_does_not_decide_about_an_absolute_path(tmp_path, monkeypatch):
    notes = saved(tmp_path / ".work/project/notes.txt")
    monkeypatch.chdir(tmp_path)
    assert read_notes(notes) == COMPLETE
    assert refusal(Path(".work/project/notes.txt")) == "hidden_path_refused"
    assert refusal(saved(tmp_path / ".work/notes.txt")) == "hidden_path_refused"


def test_the_analyser_needs_only_the_standard_library_and_no_network_or_subprocess():
    program = (
        "import sys, apps.vetting.exports; from apps.vetting.notes.selftest import self_test;"
        "assert all(self_test().values()); assert not {'socket', 'subprocess'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-S", "-c", program], cwd=Path(__file__).parents[2], check=True)
