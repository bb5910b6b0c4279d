import csv
import fcntl
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.core.text import one_line
from apps.ledger.columns import LEDGER_PATH
from apps.ledger.writer import append, check_appendable
from tests.ledger.samples import ENTRY, HEADER, SAMPLE, add, line, read, save
from tests.ledger.saved_forms import SAVED_FORMS


def start_appender(root, script):
    preamble = "import pathlib, sys; from tests.ledger.samples import add; root = pathlib.Path(sys.argv[1])\n"
    command = [sys.executable, "-B", "-c", preamble + script, root]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True)


def test_the_first_row_creates_the_file_and_nothing_else(checkout):
    check_appendable(checkout.root)
    assert not (checkout.root / "docs").exists()
    assert add(checkout.root) == "exp-001"
    row = "2026-04-03T10:00:05Z 0123456789 exp-001 stage-1 0.72 0.78 +0.06 0.45 keep -- ".replace(" ", "\t")
    assert checkout.read(LEDGER_PATH) == f"{HEADER}{row}Name the queues\n"
    assert checkout.status == [f"?? {LEDGER_PATH}"]


def test_a_crash_has_no_score_and_rounding_noise_is_no_delta(tmp_path):
    add(tmp_path, status="crash", after=None, cost_usd=None)
    add(tmp_path, before=0.1 + 0.2, after=0.3)
    assert [(row.metric_after, row.delta) for row in read(tmp_path).rows] == [(None, None), (0.3, 0)]


def test_ids_continue_from_the_highest_in_their_own_column(tmp_path):
    save(tmp_path, HEADER + line(999, "keep", 1) + line(2, "keep", 1, "exp-5000"))
    assert add(tmp_path) == "exp-1000"


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_row_follows_the_way_the_file_was_saved(tmp_path, form):
    path = save(tmp_path, SAVED_FORMS[form])
    descriptions = ['Déjà "vu", again; twice', "語"]
    assert [add(tmp_path, description=text) for text in descriptions] == ["exp-004", "exp-005"]
    kept = SAMPLE.encode("utf-8-sig") if form == "windows-1252" else SAVED_FORMS[form]  # which has no 語
    assert path.read_bytes().startswith(kept)
    ledger = read(tmp_path)
    assert ([row.description for row in ledger.rows[3:]], ledger.problems) == (descriptions, ())


def test_a_windows_file_stays_one(tmp_path):
    path = save(tmp_path, SAMPLE.replace("\n", "\r\n").encode("cp1252"))
    add(tmp_path, description="Déjà")
    assert path.read_bytes().endswith(b"D\xe9j\xe0\r\n")


@pytest.mark.parametrize("description", ["a → b", "Ã©"])
def test_a_row_that_a_windows_file_cannot_hold_turns_all_of_it_into_utf8(tmp_path, description):
    path = save(tmp_path, SAMPLE.encode("cp1252"))
    add(tmp_path, description=description)
    text = path.read_bytes().decode()
    assert text.startswith("\ufeff" + SAMPLE)
    assert text.endswith(f"\t{description}\n")


def test_a_ledger_that_already_mixes_encodings_is_read_whole_and_takes_rows(tmp_path):
    mixed = SAMPLE.encode("cp1252") + line(4, "keep", 1, "語").encode()
    path = save(tmp_path, mixed)
    add(tmp_path, description="Déjà")
    assert path.read_bytes().startswith(mixed)
    descriptions = [row.description for row in read(tmp_path).rows]
    assert descriptions[1:] == ["Café, then; more", "Drop the list", "語", "Déjà"]


@settings(max_examples=60)
@given(st.text(st.sampled_from("=+-@\"'[] \t\n,a") | st.characters()), st.sampled_from(["", "triage"]))
@example("--", "")
@example("'=1", "")
@example("[triage] no target", "")
def test_any_description_is_one_inert_cell_that_reads_back(description, target):
    with tempfile.TemporaryDirectory() as folder:
        add(Path(folder), description=description, target=target)
        [row] = read(Path(folder)).rows
        with Path(folder, LEDGER_PATH).open(newline="", encoding="utf-8") as file:
            _, cells = csv.reader(file, delimiter="\t")
    assert (row.target, row.description) == (target, one_line(f"[{target}] " * bool(target) + description))
    assert len(cells) == 11
    assert not cells[-1].startswith(("=", "+", "-", "@"))


def test_a_repeat_after_a_crash_adds_nothing(tmp_path):
    heard = []
    first = append(tmp_path, ENTRY, reserve=heard.append)
    assert append(tmp_path, ENTRY, reserved=first, reserve=heard.append) == first
    assert (heard, len(read(tmp_path).rows)) == (["exp-001"], 1)


def test_a_reserved_id_that_another_run_took_is_replaced(tmp_path):
    add(tmp_path, commit="f" * 40)
    heard = []
    assert [append(tmp_path, ENTRY, reserved="exp-001", reserve=heard.append)] == heard == ["exp-002"]


def test_concurrent_processes_get_one_header_and_distinct_ids(tmp_path):
    appenders = [start_appender(tmp_path, "for _ in range(20): add(root)") for _ in range(3)]
    assert [appender.communicate()[1] for appender in appenders] == [""] * 3
    assert [row.experiment_id for row in read(tmp_path).rows] == [f"exp-{n:03d}" for n in range(1, 61)]
    assert (tmp_path / LEDGER_PATH).read_text().count("timestamp") == 1


def test_a_file_replaced_during_the_wait_gets_the_row(tmp_path, monkeypatch):
    path, waiting, flock = save(tmp_path, HEADER), threading.Event(), fcntl.flock
    with ThreadPoolExecutor() as pool, path.open() as held:
        flock(held, fcntl.LOCK_EX)
        monkeypatch.setattr(fcntl, "flock", lambda *arguments: waiting.set() or flock(*arguments))
        added = pool.submit(add, tmp_path)
        assert waiting.wait(30)
        save(tmp_path / "draft", SAMPLE).replace(path)
    assert added.result() == read(tmp_path).rows[-1].experiment_id == "exp-004"


def test_a_write_that_runs_out_of_room_leaves_no_torn_row(tmp_path):
    path = save(tmp_path, SAMPLE)
    room = path.stat().st_size + 20
    script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); add(root)"
    assert "the row could not be added" in start_appender(tmp_path, script).communicate()[1]
    assert path.read_bytes() == SAMPLE.encode()


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda root: (root / "docs").symlink_to(root.parent), "outside the repository"),
        (lambda root: (root / LEDGER_PATH).mkdir(parents=True), "a folder"),
        (lambda root: (root / "docs").touch(), "docs is not a folder"),
        (lambda root: save(root, "\nname\tage\n"), "line 2: this is not the ledger's header"),
        (
            lambda root: save(root, HEADER.replace("\tdelta", "")),
            "line 1: the header has no column named delta",
        ),
        (lambda root: save(root, SAMPLE.encode("utf-16")[:-1]), "middle of a character"),
    ],
)
def test_a_ledger_that_cannot_take_rows_is_refused_with_the_cause(tmp_path, prepare, cause):
    prepare(tmp_path)
    for attempt in (check_appendable, add):
        with pytest.raises(InputError, match=f"^{LEDGER_PATH}.*{cause}"):
            attempt(tmp_path)


def test_a_ledger_damaged_after_it_passed_the_check_is_refused(tmp_path):
    save(tmp_path, SAMPLE)
    check_appendable(tmp_path)
    save(tmp_path, SAMPLE.replace("cost_usd", "cost_eur"))
    with pytest.raises(InputError, match="no column named cost_usd"):
        check_appendable(tmp_path)


def test_a_read_only_ledger_is_refused():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # TMPDIR is closed to other users
        Path(folder).chmod(0o755)
        save(Path(folder), SAMPLE).chmod(0o444)
        # Root may write anything, so it becomes nobody first.
        script = "import os; os.geteuid() or os.setuid(65534); add(root)"
        assert "cannot be written" in start_appender(folder, script).communicate()[1]
