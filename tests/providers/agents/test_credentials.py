import json

import pytest

from apps.providers.agents.credentials import credential_for, obstacle
from apps.providers.agents.spec import AgentSpec
from apps.providers.agents.status import agent_statuses
from tests.repositories import Checkout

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
    given = str([credential.variables, credential.files])

    assert [word for word in ("ACCESS", "REFRESH", "OTHER") if word in given] == ["ACCESS"]
    assert "ACCESS" in [*credential.variables.values(), *credential.secrets]
    assert "login: true" in obstacle(AgentSpec(agent))


@pytest.mark.parametrize("saved", ['{"claudeAiOauth": {"accessToken": "old", "expiresAt": 5}}', "{", b"\xff"])
def test_an_expired_or_broken_login_says_how_to_sign_in(home, saved):
    home.write({".claude/.credentials.json": saved})

    assert "claude setup-token" in obstacle(AgentSpec("claude", login=True))


def test_a_github_token_is_not_sent_to_another_provider(monkeypatch):
    monkeypatch.setenv("COPILOT_GITHUB_TOKEN", "github-token")

    credential = credential_for(AgentSpec("copilot", base_url="http://127.0.0.1:1/v1"))

    assert "github-token" not in credential.variables.values()


def test_only_a_named_agent_is_run_for_its_version(tmp_path, monkeypatch):
    for name in ("claude", "codex"):
        (tmp_path / name).write_text(f"#!/bin/sh\n: > {tmp_path}/ran-{name}\necho 1.2.3\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    claude, codex, copilot = agent_statuses(["claude"])

    assert (claude.version, codex.version, codex.fix) == ("1.2.3", "", "")
    assert [path.name for path in tmp_path.glob("ran-*")] == ["ran-claude"]
    assert "npm install -g @github/copilot" in copilot.fix
