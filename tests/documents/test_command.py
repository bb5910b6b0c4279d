import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import typer
from typer.testing import CliRunner

from apps.core.errors import InputError
from apps.documents.classes import Change
from apps.documents.config import SETTINGS_FILE
from apps.documents.files import change_document
from overgraft.commands import doc as command

app = typer.Typer()
command.register(app)


def doc(*arguments):
    return CliRunner().invoke(app, ["doc", *map(str, arguments)], catch_exceptions=False)


def configure(root, text):
    (root / SETTINGS_FILE).parent.mkdir()
    (root / SETTINGS_FILE).write_text(text)


def test_it_works_outside_git_without_django_or_a_data_folder(tmp_path, data_folder):
    script = "import atexit, sys; from overgraft.cli import main\n"
    script += "atexit.register(lambda: print('django' in sys.modules, file=sys.stderr)); main()"
    arguments = [sys.executable, "-c", script, "doc", "new", "notes/on-call.md", "--json"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout)["status"] == "draft"
    assert result.stderr == "False\n"
    assert list(data_folder.iterdir()) == []
    written = (tmp_path / "notes/on-call.md").read_text()
    assert written == "---\ntype: note\nstatus: draft\ntags: []\n---\n# On call\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_an_edit_keeps_the_mark_the_line_ends_the_mode_and_a_link(tmp_path, encoding):
    file, link = tmp_path / "a.md", tmp_path / "link.md"
    file.write_bytes("\ufeff---\r\nstatus: draft\r\n---".encode(encoding))
    file.chmod(0o750)
    link.symlink_to(file)
    doc("set", link, "--status", "final")
    assert file.read_bytes() == "\ufeff---\r\nstatus: final\r\n---".encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o750
    assert link.is_symlink()


def test_a_value_outside_the_enum_is_saved_with_a_warning(tmp_path):
    doc("new", tmp_path / "a.md")
    assert (
        "warning: The status “no”"
        in doc("set", tmp_path / "a.md", "--status", "no", "--tags", "1.10,a: b").stderr
    )
    shown = json.loads(doc("show", tmp_path / "a.md", "--json").stdout)
    assert (shown["type"], shown["status"], shown["tags"]) == ("note", "no", ["1.10", "a: b"])
    assert len(shown["warnings"]) == 1


def test_the_settings_of_the_folder_above_are_honoured(tmp_path):
    configure(tmp_path, "types: [rfc]\nstamp_type: rfc\nstamp_tags: [new]\n")
    assert doc("new", tmp_path / "deep/er/a.md").stderr == ""
    block = doc("context", tmp_path / "deep/er/a.md").stdout
    assert "file: deep/er/a.md\ntype: rfc\nstatus: draft\ntags: new\n</doc-class>" in block


def test_stamping_and_the_handoff_can_be_switched_off(tmp_path):
    configure(tmp_path, "stamp: no\nhandoff: false\n")
    doc("new", tmp_path / "a.md")
    assert (tmp_path / "a.md").read_text() == "# A\n"
    doc("set", tmp_path / "a.md", "--type", "note")
    result = doc("context", tmp_path / "a.md")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "switched off" in result.stderr


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ("", ["new", "a.md"], "already exists"),
        ("", ["new", "a.txt"], "not a Markdown file"),
        ("", ["new", "a.md/b.md"], "cannot be created"),
        ("", ["show", "gone.md"], "no such file"),
        ("", ["context", "gone.md"], "no such file"),
        ("", ["set", "a.md"], "Say what to change"),
        ("", ["set", "a.md", "--type", "x"], "line 2: this is not UTF-8"),
        ("\nstatus: [a]", ["show", "a.md"], "line 2: there is no key “status”. Did you mean “statuses”"),
        ("handoff: maybe", ["show", "a.md"], "true or false"),
        ("types: a, b", ["show", "a.md"], "in brackets"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(tmp_path, monkeypatch, settings, arguments, cause):
    monkeypatch.chdir(tmp_path)
    configure(tmp_path, settings)
    (tmp_path / "a.md").write_bytes(b"# Menu\ncaf\x81\n")
    with pytest.raises(InputError, match=cause):
        doc(*arguments)
    assert (tmp_path / "a.md").read_bytes() == b"# Menu\ncaf\x81\n"


def test_edits_at_the_same_time_all_arrive(tmp_path):
    (tmp_path / "a.md").touch()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda tag: change_document(tmp_path, "a.md", Change(add_tags=(tag,))), "abcdef"))
    assert sorted(json.loads(doc("show", tmp_path / "a.md", "--json").stdout)["tags"]) == list("abcdef")
