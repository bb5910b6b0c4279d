"""What only the sandboxes that start from an image must get right."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import uuid

import pytest

from apps.core.errors import InputError, OutageError, WorkError
from apps.sandbox import bubblewrap
from apps.sandbox.call import Call
from apps.sandbox.choice import choose_sandbox
from apps.sandbox.container import Container
from apps.sandbox.engine import Engine, find_engine
from apps.sandbox.transfer import mirror
from tests.needs import missing
from tests.sandbox import standins
from tests.sandbox.test_sandboxes import survivors
from tests.serving import wait_until


@pytest.fixture
def tree(tmp_path):
    if bubblewrap.obstacle():
        missing(bubblewrap.obstacle())
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


@pytest.mark.parametrize(
    ("facts", "options"),
    [
        ('{"SecurityOptions": ["name=rootless"]}', "--user 0:0"),
        ('{"SecurityOptions": null}', f"--user {os.getuid()}:"),
        ('{"host": {"security": {"rootless": true}}}', "--http-proxy=false --userns keep-id"),
    ],
)
def test_files_are_written_as_the_user_whatever_the_engine(facts, options, tmp_path, monkeypatch):
    (tmp_path / "podman").write_text(f"#!/bin/sh\necho '{facts}'")
    (tmp_path / "podman").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert " ".join(find_engine("docker").own_options).startswith(options)


def test_a_sandbox_that_is_not_there_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("E2B_API_KEY", raising=False)
    for name, cause in {
        "docker": "docker or podman is not installed",
        "e2b": "E2B_API_KEY is not set",
    }.items():
        with pytest.raises(InputError, match=cause):
            choose_sandbox(name)


@pytest.mark.system
def test_the_real_docker_client_accepts_the_options_and_a_dead_engine_is_an_outage(tmp_path, monkeypatch):
    if not (program := shutil.which("docker")) or b"Docker" not in subprocess.check_output(
        [program, "--version"]
    ):
        pytest.skip("Docker's client is not installed")
    tree = tmp_path / 'a, "b": c'
    tree.mkdir()
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as deaf:
        deaf.bind(f"{short}/engine")
        monkeypatch.setenv("DOCKER_HOST", f"unix://{short}/engine")
        monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
        with pytest.raises(InputError, match=r"does not answer.*Start it"):
            choose_sandbox("docker")
        sandbox = Container("docker", Engine(program, False, False), "")
        sandbox._has_image = True
        with pytest.raises(
            OutageError, match=f"{short}/engine"
        ):  # the client connects once it has parsed them
            sandbox.run(Call(["true"], tree, 60, mounts=[tmp_path]), lambda: None)


@pytest.mark.parametrize(("image", "cause"), [("absent", "pull access denied"), ("shell-less", "not found")])
def test_a_bad_image_is_not_the_candidates_crash(image, cause, tree, tmp_path, monkeypatch):
    standins.install_docker(tmp_path / "bin", monkeypatch)
    with pytest.raises(OutageError, match=cause):
        choose_sandbox("docker", image).run(Call(["true"], tree, 60), lambda: None)


@pytest.mark.system
def test_a_container_ends_when_overgraft_is_killed(tree, tmp_path, monkeypatch):
    standins.install_docker(tmp_path / "bin", monkeypatch)
    monkeypatch.setenv("MARK", mark := uuid.uuid4().hex)
    code = (
        "import os, pathlib, sys; from apps.sandbox import call, choice\n"
        "command = ['sh', '-c', 'touch ready; sleep 600; : ' + os.environ['MARK']]\n"
        "choice.choose_sandbox('docker').run(call.Call(command, pathlib.Path(sys.argv[1]), 600), int)"
    )
    with subprocess.Popen([sys.executable, "-c", code, tree]) as worker:
        try:
            wait_until(lambda: (tree / "ready").exists() and survivors(mark))
        finally:
            worker.kill()
    wait_until(lambda: not survivors(mark))


@pytest.mark.system
def test_e2b_gets_the_template_waits_for_room_and_is_always_shut_down(tree, tmp_path, monkeypatch):
    e2b = pytest.importorskip("e2b")
    made = standins.install_e2b(tmp_path / "e2b", monkeypatch)
    create, too_long = e2b.Sandbox.create, e2b.SandboxException("400: Timeout cannot be greater than 1 hours")
    too_long.status_code = 400
    refusals = [e2b.AuthenticationException("401"), None, too_long, e2b.RateLimitException("429")]

    def reluctant(*arguments, **options):
        if refusal := refusals.pop():
            raise refusal
        return create(*arguments, **options)

    monkeypatch.setattr(e2b.Sandbox, "create", reluctant)
    monkeypatch.setattr("apps.sandbox.remote.PAUSES", [0])
    sandbox = choose_sandbox("e2b", "my-template")
    assert sandbox.run(Call(["false"], tree, 3600), lambda: None).status == 1
    assert [(each.asked["template"], each.asked["timeout"], each.is_killed) for each in made] == [
        ("my-template", 3600, True)
    ]
    with pytest.raises(OutageError, match="Check E2B_API_KEY"):
        sandbox.run(Call(["true"], tree, 60), lambda: None)


@pytest.mark.parametrize("name", ["../outside/file", "link/file", "{outside}/file"])
def test_what_comes_back_cannot_leave_the_checkout(name, tmp_path):
    for folder in ("tree", "outside"):
        (tmp_path / folder).mkdir()
    archive, link = io.BytesIO(), tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside")
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo(name.format(outside=tmp_path / "outside")))
    archive.seek(0)
    with pytest.raises(WorkError, match="leads outside"):
        mirror(archive, tmp_path / "tree")
    assert list((tmp_path / "outside").iterdir()) == []
