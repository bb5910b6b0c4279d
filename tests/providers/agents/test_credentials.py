import json
from types import SimpleNamespace

import pytest

from apps.providers.agents.connecting import connected
from apps.providers.agents.credentials import credential_for, obstacle
from apps.providers.agents.spec import AgentSpec
from apps.providers.agents.status import agent_statuses
from apps.providers.model import Cloud, ModelError
from apps.sandbox import Call, Request, Sealing
from tests.repositories import Checkout

WITHOUT_RELAY = SimpleNamespace(name="e2b", sealing=Sealing(hides_key=False, limits_network=False))
USER = {"host": "https://github.com", "login": "me"}
LOGINS = {
    ".claude/.credentials.json": json.dumps(
        {"claudeAiOauth": {"accessToken": "ACCESS", "refreshToken": "REFRESH"}, "mcpOAuth": "OTHER"}
    ),
    ".codex/auth.json": json.dumps(
        {"OPENAI_API_KEY": "OTHER", "tokens": {"access_token": "ACCESS", "refresh_token": "REFRESH"}}
    ),
    ".copilot/config.json": "\ufeff// Managed\r\n"
    + json.dumps(
        {
            "lastLoggedInUser": USER,
            "copilotTokens": {"https://github.com:you": "OTHER", "https://github.com:me": "ACCESS"},
        }
    ),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Checkout(tmp_path).write(LOGINS)
    return Checkout(tmp_path)


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot"])
def test_a_login_is_used_only_by_choice_and_gives_only_its_access_token(agent, home):
    credential = credential_for(AgentSpec(agent, login=True))
    given = str([credential.connection.key, credential.connection.account])

    assert [word for word in ("ACCESS", "REFRESH", "OTHER") if word in given] == ["ACCESS"]
    assert "ACCESS" not in repr(credential)
    assert "login: true" in obstacle(AgentSpec(agent))


@pytest.mark.parametrize("saved", ['{"claudeAiOauth": {"accessToken": "old", "expiresAt": 5}}', "{", b"\xff"])
def test_an_expired_or_broken_login_says_how_to_sign_in(home, saved):
    home.write({".claude/.credentials.json": saved})

    assert "claude setup-token" in obstacle(AgentSpec("claude", login=True))


def test_a_github_token_is_not_sent_to_another_provider(monkeypatch):
    monkeypatch.setenv("COPILOT_GITHUB_TOKEN", "github-token")

    credential = credential_for(AgentSpec("copilot", base_url="http://127.0.0.1:1/v1"))

    assert credential.connection.key == ""


def test_a_login_signs_nothing_but_calls_to_a_model(home):
    sign = credential_for(AgentSpec("claude", login=True)).sign

    assert sign(Request("POST", "http://127.0.0.1/v1/messages", {}, b"")) == {
        "authorization": "Bearer ACCESS"
    }
    assert sign(Request("POST", "http://127.0.0.1/api/make_a_key", {}, b"")) == {}


@pytest.mark.parametrize(
    ("keys", "key", "hosts"),
    [
        ({"name": "claude"}, "the-key", ["api.anthropic.com:443"]),
        ({"name": "codex", "base_url": "http://127.0.0.1:9/v1"}, "none", ["127.0.0.1:9"]),
        ({"name": "command", "command": ("mine",)}, "none", []),
    ],
)
def test_a_sandbox_without_a_relay_gets_the_key_and_only_its_host(monkeypatch, tmp_path, keys, key, hosts):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-key")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    with connected(AgentSpec(**keys), WITHOUT_RELAY, Call([], tmp_path, 1)) as (call, connection):
        assert (connection.key, call.hosts, call.relay, call.network) == (key, hosts, None, False)


def test_a_cloud_account_never_goes_into_a_sandbox(tmp_path):
    spec = AgentSpec("claude", cloud=Cloud("bedrock", "us-east-1"))

    with (
        pytest.raises(ModelError, match="cannot be kept outside"),
        connected(spec, WITHOUT_RELAY, Call([], tmp_path, 1)),
    ):
        pass


def test_only_a_named_agent_is_run_for_its_version(tmp_path, monkeypatch):
    for name in ("claude", "codex"):
        (tmp_path / name).write_text(f"#!/bin/sh\n: > {tmp_path}/ran-{name}\necho 1.2.3\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    claude, codex, copilot = agent_statuses(["claude"])

    assert (claude.version, codex.version, codex.fix) == ("1.2.3", "", "")
    assert [path.name for path in tmp_path.glob("ran-*")] == ["ran-claude"]
    assert "npm install -g @github/copilot" in copilot.fix
