import pytest

from tests.sandbox.real_sandboxes import ELSEWHERE, absence

CLIENT = """#!/bin/sh
echo "$1" >>{log}
case $1 in context) echo {endpoint};; info) echo '{{}}';; image) exit 1;; esac
"""


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in (*ELSEWHERE, "DOCKER_HOST", "E2B_API_KEY", "OVERGRAFT_TEST_SANDBOXES"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("endpoint", "calls"),
    [("unix:///engine", ["context", "info", "image", "pull"]), ("ssh://engine.invalid", ["context"])],
)
def test_only_a_local_engine_is_contacted_unasked(tmp_path, endpoint, calls):
    (tmp_path / "docker").write_text(CLIENT.format(log=tmp_path / "log", endpoint=endpoint))
    (tmp_path / "docker").chmod(0o755)

    assert (absence("docker") is None) == ("pull" in calls)
    assert (tmp_path / "log").read_text().split() == calls


def test_e2b_is_asked_for_by_its_key(monkeypatch):
    assert "E2B_API_KEY" in absence("e2b")
    monkeypatch.setenv("E2B_API_KEY", "dummy")
    assert absence("e2b") is None
