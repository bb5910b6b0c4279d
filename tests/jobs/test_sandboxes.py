"""One contract for every sandbox, then what only bubblewrap promises."""

import json
import socket
import sys
import uuid

import psutil
import pytest

from apps.jobs.sandbox import bubblewrap, process
from apps.jobs.sandbox.call import Call
from apps.jobs.sandbox.choice import choose_sandbox
from apps.jobs.sandbox.installations import installations
from tests.needs import missing
from tests.serving import wait_until


def runner_for(name, folder):
    if name == "bubblewrap" and bubblewrap.obstacle():
        missing(bubblewrap.obstacle())
    (folder / "tree").mkdir()

    def run(code, timeout=60, check=lambda: None, command=(sys.executable, "-S", "-c"), **options):
        return choose_sandbox(name).run(Call([*command, code], folder / "tree", timeout, **options), check)

    return run


@pytest.fixture(params=["worktree", "bubblewrap"])
def run(request, tmp_path):
    return runner_for(request.param, tmp_path)


@pytest.fixture
def isolated(tmp_path):
    return runner_for("bubblewrap", tmp_path)


def leaves_a_daemon(mark):
    sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(600)", mark]
    start = f"subprocess.Popen({sleeper!r}, start_new_session=True, env={{}})"
    return f"import subprocess; {start}; print('started', flush=True)"


def survivors(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or [])]


def test_only_named_variables_get_in_and_their_values_are_masked(run, monkeypatch):
    monkeypatch.setenv("UNLISTED", "private")
    code = "import json, os; print(json.dumps({**os.environ, 'home': os.listdir(os.environ['HOME'])}))"

    seen = json.loads(run(code, variables={"TOKEN": "dummy-token-value"}).log)

    assert (seen.get("UNLISTED"), seen["TOKEN"], seen["home"]) == (None, "[masked]", [])


def test_large_input_and_output_pass_without_deadlock(run):
    outcome = run("import sys\nfor line in sys.stdin: print(line, end='')", stdin=b"a line\n" * 200_000)

    assert (outcome.failure(60), outcome.stdout) == (None, "a line\n" * 200_000)


def test_a_command_need_not_read_its_input(run):
    assert run("print('done')", stdin=b"x" * 1_000_000).stdout == "done\n"


def test_output_is_capped_and_keeps_its_end(run):
    outcome = run("import sys\nfor _ in range(40): print('x' * 1_000_000)\nprint('the end')")

    assert outcome.overflowed
    assert outcome.stdout.endswith("the end\n")
    assert len(outcome.stdout) < process.STDOUT_LIMIT + 100


def test_a_timeout_ends_the_whole_process_tree(run):
    mark = uuid.uuid4().hex

    outcome = run(leaves_a_daemon(mark) + "; import time; time.sleep(600)", timeout=2)

    assert outcome.failure(2) == "timed out after 2 s"
    wait_until(lambda: not survivors(mark))


def test_a_clean_exit_also_ends_what_was_left_running(run):
    mark = uuid.uuid4().hex

    assert run(leaves_a_daemon(mark)).stdout == "started\n"
    wait_until(lambda: not survivors(mark))


def test_stop_ends_a_call_at_once(run, tmp_path):
    mark = uuid.uuid4().hex

    def check():
        if (tmp_path / "tree" / "ready").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(leaves_a_daemon(mark) + "; open('ready', 'w'); import time; time.sleep(600)", check=check)
    wait_until(lambda: not survivors(mark))


def test_a_missing_program_and_a_signal_are_named(run):
    assert "no-such-program: No such file" in run("", command=["no-such-program"]).failure(60)
    assert run("import os; os.kill(os.getpid(), 9)").failure(60) == "was ended by SIGKILL"


def test_the_python_on_path_runs_from_a_shell(run):
    assert run("python3 -c 'print(6 * 7)'", command=["sh", "-c"]).stdout == "42\n"


def test_bubblewrap_shows_only_the_checkout_and_read_only_mounts(isolated, tmp_path):
    (tmp_path / "private.txt").write_text("mine")
    (tmp_path / "mounted").mkdir()
    code = "import os; print(sorted(os.listdir('..'))); open('made', 'w'); open('../mounted/x', 'w')"

    outcome = isolated(code, mounts=[tmp_path / "mounted"])

    assert outcome.stdout == "['mounted', 'tree']\n"
    assert "Read-only file system" in outcome.stderr
    assert (tmp_path / "tree" / "made").exists()


@pytest.mark.parametrize("network", [False, True])
def test_bubblewrap_has_a_network_only_when_configured(isolated, network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome = isolated(
            f"import socket; socket.create_connection({listener.getsockname()!r})", network=network
        )

    assert (outcome.status == 0) == network


def test_a_program_in_the_home_folder_does_not_bring_the_home_folder_along(tmp_path):
    for name in ("bin/tool", ".local/bin/other", ".local/share/keys"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)

    for program in (tmp_path / "bin/tool", tmp_path / ".local/bin/other"):
        found = installations([str(program)], private=[tmp_path])
        assert [path for path in found if path.is_relative_to(tmp_path)] == [program.parent]
