"""One contract for every sandbox, then what the isolating ones promise."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from apps.sandbox import bubblewrap, process
from apps.sandbox.call import Call
from apps.sandbox.choice import choose_sandbox
from apps.sandbox.programs import installations
from tests.needs import missing
from tests.sandbox import standins
from tests.sandbox.real_sandboxes import IMAGES, absence
from tests.serving import wait_until

ON_THE_HOST = ("worktree", "bubblewrap")
FROM_AN_IMAGE = [
    pytest.param(kind, marks=pytest.mark.system)
    for kind in ("docker", "podman", "e2b", "docker-standin", "e2b-standin")
]


def runner_for(kind, folder, monkeypatch):
    name, _, stand_in = kind.partition("-")
    if (name == "bubblewrap" or stand_in) and bubblewrap.obstacle():
        missing(bubblewrap.obstacle())
    if stand_in:
        {"docker": standins.install_docker, "e2b": standins.install_e2b}[name](
            folder / "stand-in", monkeypatch
        )
    elif name not in ON_THE_HOST and (reason := absence(name)):
        pytest.skip(reason)
    (folder / "tree").mkdir()
    python = sys.executable if name in ON_THE_HOST else "python3"

    def run(code, timeout=60, check=lambda: None, command=(python, "-S", "-c"), **options):
        sandbox = choose_sandbox(name, IMAGES.get(kind, ""))
        return sandbox.run(Call([*command, code], folder / "tree", timeout, **options), check)

    return run


@pytest.fixture(params=[*ON_THE_HOST, *FROM_AN_IMAGE])
def run(request, tmp_path, monkeypatch):
    return runner_for(request.param, tmp_path, monkeypatch)


@pytest.fixture(params=["bubblewrap", *FROM_AN_IMAGE])
def isolated(request, tmp_path, monkeypatch):
    return runner_for(request.param, tmp_path, monkeypatch)


def leaves_a_daemon(mark):
    sleeper = f"[sys.executable, '-S', '-c', 'import time; time.sleep(600)', {mark!r}]"
    start = f"subprocess.Popen({sleeper}, start_new_session=True, env={{}})"
    return f"import subprocess, sys; {start}; print('started', flush=True)"


def survivors(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or [])]


def test_a_killed_caller_leaves_no_folder_behind(tmp_path):
    code = (
        "from pathlib import Path; from apps.sandbox.worktree import Call, Worktree\n"
        "command = ['sh', '-c', 'echo kept > $HOME/cache; sleep 600']\n"
        "Worktree().run(Call(command, Path.cwd(), 600), lambda: None)"
    )
    variables = {**os.environ, "TMPDIR": str(tmp_path)}

    with subprocess.Popen([sys.executable, "-c", code], env=variables) as caller:
        try:
            wait_until(lambda: list(tmp_path.glob("overgraft-call-*/cache")))
        finally:
            caller.kill()

    wait_until(lambda: not list(tmp_path.iterdir()))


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


def test_stop_ends_a_call_at_once(run):
    mark, soon = uuid.uuid4().hex, time.monotonic() + 30

    def check():
        # The daemon's own command line ends with the mark. That of a remote one cannot be seen from here.
        if any(each.info["cmdline"][-1] == mark for each in survivors(mark)) or time.monotonic() > soon:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(leaves_a_daemon(mark) + "; import time; time.sleep(600)", check=check)
    wait_until(lambda: not survivors(mark))


def test_a_missing_program_and_a_signal_are_named(run):
    assert re.search("no-such-program.?: No such file", run("", command=["no-such-program"]).failure(60))
    assert run("import os; os.kill(os.getpid(), 9)").failure(60) == "was ended by SIGKILL"


def test_the_python_on_path_runs_from_a_shell(run):
    assert run("python3 -c 'print(6 * 7)'", command=["sh", "-c"]).stdout == "42\n"


def test_changes_to_the_checkout_and_the_home_folder_last(run, tmp_path):
    tree, home = tmp_path / "tree", tmp_path / "home"
    for path in (tree / "edited", tree / "same", tree / "gone/file", tree / "old/moved", home / "settings"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("before\n")
    untouched = (tree / "same").stat().st_mtime_ns
    script = (
        "echo BEFORE >edited; chmod +x edited; rm -r gone; mv old 'new é'; ln -s same link; ln same twin; "
        "cp ~/settings ~/copy"
    )

    assert run(script, command=["sh", "-c"], home=home).failure(60) is None

    files = {str(path.relative_to(tree)): path.read_text() for path in tree.rglob("*") if path.is_file()}
    assert files == {"edited": "BEFORE\n"} | dict.fromkeys(
        ["same", "new é/moved", "link", "twin"], "before\n"
    )
    assert os.access(tree / "edited", os.X_OK)
    assert (tree / "link").is_symlink()
    assert (tree / "same").stat().st_mtime_ns == untouched
    assert (home / "copy").read_text() == "before\n"


def test_arguments_and_variables_arrive_as_they_are(run):
    odd = "it's $HOME `x`\n\\ é"
    code = "import json, os, sys; print(json.dumps([sys.argv[1], os.environ['ODD']]))"

    assert json.loads(run(odd, command=["python3", "-S", "-c", code], variables={"ODD": odd}).stdout) == [
        odd,
        odd,
    ]


def test_only_the_checkout_and_mounts_are_seen_and_mounts_do_not_change(isolated, tmp_path):
    (tmp_path / "private.txt").write_text("mine")
    (tmp_path / "mounted").mkdir()
    code = "import os; print(sorted(os.listdir('..'))); open('made', 'w'); open('../mounted/x', 'w')"

    outcome = isolated(code, mounts=[tmp_path / "mounted"])

    assert outcome.stdout == "['mounted', 'tree']\n"
    assert not (tmp_path / "mounted" / "x").exists()
    assert (tmp_path / "tree" / "made").exists()


def test_settings_are_not_masked_and_the_calls_own_folders_lead_the_path(run, tmp_path):
    for folder in (tmp_path / "tree/first", tmp_path / "tree/second"):
        folder.mkdir()
        (folder / "ls").write_text(f'#!/bin/sh\necho {folder.name} "$FLAGS" | cat >"$1"; cat "$1"')
        (folder / "ls").chmod(0o755)
    (tmp_path / "cache").mkdir()

    outcome = run(
        str(tmp_path / "cache/said"),
        command=["ls"],
        path=[tmp_path / "tree/first", tmp_path / "tree/second"],
        settings={"FLAGS": "--a-long-option"},
        writable=[tmp_path / "cache"],
    )

    assert outcome.log == (tmp_path / "cache/said").read_text().strip() == "first --a-long-option"


def test_hidden_files_and_folders_of_a_mount_cannot_be_read(isolated, tmp_path):
    mount = tmp_path / "mounted"
    for name in ("kept", "module.py", "package/inner/answer.py"):
        (mount / name).parent.mkdir(parents=True, exist_ok=True)
        (mount / name).write_text(f"{name}\n")
    hidden = [mount / name for name in ("module.py", "package", "package/inner", "absent")]

    outcome = isolated(f"grep -rh . {mount}", command=["sh", "-c"], mounts=[mount], hidden=hidden)

    assert outcome.log == "kept"


def test_without_network_the_host_cannot_be_reached(isolated):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert (
            "Error" in isolated(f"import socket; socket.create_connection({listener.getsockname()!r})").stderr
        )


def test_with_network_bubblewrap_shares_the_hosts(tmp_path, monkeypatch):
    run = runner_for("bubblewrap", tmp_path, monkeypatch)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert not run(
            f"import socket; socket.create_connection({listener.getsockname()!r})", network=True
        ).status


def test_a_program_in_the_home_folder_does_not_bring_the_home_folder_along(tmp_path):
    for name in ("bin/tool", ".local/bin/other", ".local/share/keys"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)

    for program in (tmp_path / "bin/tool", tmp_path / ".local/bin/other"):
        found = installations([str(program)], private=[tmp_path])
        assert [path for path in found if path.is_relative_to(tmp_path)] == [program.parent]
