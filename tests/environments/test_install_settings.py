import tomllib

import pytest

from apps.environments import has_install_logins, install_settings
from apps.sandbox import Call, choose_sandbox

SHOW = 'env; cat "$SSL_CERT_FILE"; find "$HOME" -type f -exec cat {} +'


@pytest.fixture
def settings(home, monkeypatch):
    for name in ("SSL_CERT_FILE", "PIP_CERT", "CARGO_HOME", "PIP_INDEX_URL", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", "http://me:pw@proxy.example:3128")
    monkeypatch.setenv("NPM_TOKEN", "secret-for-npm")
    monkeypatch.setenv("UNRELATED_KEY", "unrelated-variable")
    home.write(
        {
            "our ca.pem": "our-certificate",
            ".config/pip/pip.conf": "[global]\nindex-url = https://me:secret-for-pip@pip.example/simple\n"
            f"cert = {home.root}/our ca.pem\ntarget = /unrelated\n",
            ".npmrc": "registry=https://npm.example/\n//npm.example/:_authToken=${NPM_TOKEN}\n"
            "prefix=/unrelated\n",
            ".yarnrc.yml": "npmAuthToken: secret-for-yarn\nnodeLinker: unrelated\n",
            ".config/go/env": "GOPROXY=https://go.example\nGOBIN=/unrelated\n",
            ".cargo/config.toml": '[registries.own]\nindex = "sparse+https://cargo.example/"\n'
            '[alias]\nb = "unrelated"\n',
            ".cargo/credentials.toml": '[registry]\ntoken = "unrelated"\n'
            '[registries.own]\ntoken = "secret-for-cargo"\n',
            ".netrc": "machine go.example login me password secret-for-go\n"
            "machine bank login me password unrelated\n",
        }
    )


def shown(tmp_path, logins):
    with install_settings(Call(["sh", "-c", SHOW], tmp_path, 60), logins=logins) as call:
        outcome = choose_sandbox("worktree").run(call, lambda: None)
        assert "own" in tomllib.loads((call.home / ".cargo/config.toml").read_text())["registries"]
    assert not call.home.exists()
    for text in (
        "UV_INDEX_URL=https",
        "pip.example",
        "npm.example",
        "go.example",
        "proxy.example",
        "our-certificate",
    ):
        assert text in outcome.log
    assert "unrelated" not in outcome.stdout
    return outcome


def test_an_install_gets_the_logins_and_its_log_does_not(tmp_path, settings):
    outcome = shown(tmp_path, logins=True)
    assert has_install_logins()
    for secret in ("me:pw", *(f"secret-for-{tool}" for tool in ("pip", "npm", "yarn", "cargo", "go"))):
        assert secret in outcome.stdout
        assert secret not in outcome.log


def test_logins_can_be_withheld(tmp_path, settings):
    outcome = shown(tmp_path, logins=False)
    assert "secret-for" not in outcome.stdout
    assert "me:pw" not in outcome.stdout
