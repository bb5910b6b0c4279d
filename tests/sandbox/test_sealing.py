"""What a call can reach, and what it can learn of the key, in each real sandbox."""

import shutil
import threading

import pytest

from apps.core.errors import OutageError
from apps.sandbox import Relay, SandboxError, Upstream, bubblewrap, forwarders, with_key
from tests.needs import missing
from tests.sandbox.servers import serving
from tests.sandbox.test_sandboxes import runner_for
from tests.serving import wait_until

KEY = "dummy-key-that-stays-outside-0123456789"
CONTAINERS = [pytest.param(kind, marks=pytest.mark.system) for kind in ("docker", "podman", "docker-standin")]
FETCH = """
import http.client, os, urllib.parse
def fetch(url, proxy=None, tunnel=False):
    parts = urllib.parse.urlsplit(url)
    client = http.client.HTTPConnection(urllib.parse.urlsplit(proxy or url).netloc)
    if tunnel:
        client.set_tunnel(parts.netloc)
    try:
        target = url if proxy and not tunnel else parts.path
        client.request("GET", target, headers={"x-api-key": os.environ.get("KEY", "")})
        reply = client.getresponse()
        print(reply.read().decode() if reply.status == 200 else reply.status)
    except OSError as error:
        print(403 if "403" in str(error) else "unreachable")
proxy = os.environ.get("HTTPS_PROXY")
"""


@pytest.fixture(params=["bubblewrap", *CONTAINERS])
def sealed(request, tmp_path, monkeypatch):
    return runner_for(request.param, tmp_path, monkeypatch)


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("kind", ["worktree", "bubblewrap", *CONTAINERS])
def test_the_endpoint_gets_the_key_and_the_call_never_has_it(kind, network, tmp_path, monkeypatch):
    if kind == "docker-standin" and network:
        pytest.skip("the stand-in shares this machine's loopback, which a container does not")
    run = runner_for(kind, tmp_path, monkeypatch)
    with serving() as model, Relay(Upstream(f"{model.url}/v1", with_key(KEY))) as relay:
        code = f"{FETCH}\nfetch('{relay.url}/messages'); print(dict(os.environ))"
        outcome = run(code, relay=relay, variables={"KEY": relay.token}, network=network)

    assert outcome.stdout.startswith("hello\n"), outcome.log
    assert KEY not in outcome.stdout
    assert [(each.path, each.headers["x-api-key"]) for each in model.seen] == [("/v1/messages", KEY)]
    wait_until(lambda: not [thread for thread in threading.enumerate() if thread.name == "gateway"])


def test_a_second_server_is_out_of_reach_and_the_attempt_is_reported(sealed):
    with serving() as model, serving() as other, Relay(Upstream(model.url, with_key(KEY))) as relay:
        code = f"{FETCH}\nurl = '{other.url}/'; fetch(url); fetch(url, proxy); fetch(url, proxy, tunnel=True)"
        outcome = sealed(f"{code}; fetch('{model.url}/')", relay=relay, variables={"KEY": relay.token})

    assert outcome.stdout.split() == ["unreachable", "403", "403", "unreachable"], outcome.log
    assert (other.seen, model.seen) == ([], [])
    assert outcome.refused == (f"127.0.0.1:{other.port}",)


def test_a_listed_host_is_reached_and_no_other(sealed):
    with serving() as listed, serving() as other:
        code = f"{FETCH}\nfor url in '{listed.url}/', '{other.url}/':\n"
        code += "    fetch(url); fetch(url, proxy); fetch(url, proxy, tunnel=True)"
        outcome = sealed(code, hosts=[f"127.0.0.1:{listed.port}"])

    assert outcome.stdout.split() == ["hello"] * 3 + ["unreachable", "403", "403"], outcome.log
    assert other.seen == []


def test_a_sealed_command_starts_as_any_other(sealed):
    script = "cat; yes | head -1; ls /proc/$$/fd; exit 3"

    outcome = sealed(script, command=["sh", "-c"], stdin=b"input\n", hosts=["example.invalid"])

    assert (outcome.status, outcome.stdout.split(), outcome.stderr) == (3, ["input", "y", "0", "1", "2"], "")
    assert sealed("", command=["no-such-program"], hosts=["example.invalid"]).status == 127


@pytest.mark.system
@pytest.mark.parametrize("interpreter", [*forwarders.PROGRAMS, "no-such-interpreter"])
def test_any_one_interpreter_in_an_image_is_enough(interpreter, tmp_path, monkeypatch):
    run = runner_for("docker-standin", tmp_path, monkeypatch)
    program = forwarders.PROGRAMS.get(interpreter)
    if program and not shutil.which(interpreter, path="/usr/bin"):
        missing(f"/usr/bin/{interpreter} is not installed")
    monkeypatch.setattr(forwarders, "PROGRAMS", {interpreter: program or ""})
    with serving() as listed:
        code = f"{FETCH}\nfetch('{listed.url}/'); fetch('{listed.url}/', proxy)"
        if program:
            assert run(code, hosts=[f"127.0.0.1:{listed.port}"]).stdout == "hello\nhello\n"
        else:
            with pytest.raises(SandboxError, match="needs perl, python3 or node"):
                run(code, hosts=[f"127.0.0.1:{listed.port}"])


def test_a_credential_that_cannot_be_had_ends_the_call_with_its_own_error(tmp_path, monkeypatch):
    def sign(request):
        raise OutageError("The login has expired.")

    run = runner_for("bubblewrap", tmp_path, monkeypatch)
    with serving() as model, Relay(Upstream(model.url, sign)) as relay:
        code = f"{FETCH}\nfetch('{relay.url}/'); import time; time.sleep(600)"
        with pytest.raises(OutageError, match="The login has expired"):
            run(code, relay=relay, variables={"KEY": relay.token})
    assert model.seen == []


@pytest.mark.parametrize("hosts", [[], ["example.invalid"]])
def test_a_sandbox_that_does_not_start_is_no_failure_of_the_command(hosts, tmp_path, monkeypatch):
    run = runner_for("bubblewrap", tmp_path, monkeypatch)

    with pytest.raises(SandboxError, match=r"did not start: bwrap: .*gone"):
        run("", mounts=[tmp_path / "gone"], hosts=hosts)
    assert run("import sys; sys.exit('bwrap: setting up uid map')", hosts=hosts).status == 1


@pytest.mark.parametrize(("switch", "has_fix"), [("1\n", True), ("0\n", False)])
def test_ubuntus_restriction_is_named_with_its_fix(switch, has_fix, tmp_path, monkeypatch):
    said = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho '{said}' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "switch").write_text(switch)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")

    obstacle = bubblewrap.obstacle.__wrapped__()

    assert obstacle.startswith(said)
    assert ("apparmor_parser -r" in obstacle) == has_fix
