"""The trust prompt says what a run can reach, and what its sandbox cannot seal."""

import pytest

from apps.repos import trust
from apps.sandbox import Sealing, bubblewrap
from apps.sandbox.container import Container
from apps.targets.loading import parse_config
from apps.targets.trust_requests import trust_requests

CLAUDE = "evaluator: {agent: claude}\n"
SENDS = "Let Claude Code send the repository's files and cases to https://api.anthropic.com, with the key in "


@pytest.fixture(autouse=True)
def _bubblewrap_works(monkeypatch):
    monkeypatch.setattr(bubblewrap, "obstacle", lambda: None)


def asked(text):
    return trust_requests(parse_config(text).targets.values())


def test_a_sealed_agent_asks_for_its_endpoint_and_each_host():
    assert asked(CLAUDE + "network: [pypi.org, '*.example.com:8443']") == [
        "Run Claude Code as the evaluator, with no network but its endpoint and the hosts that commands may "
        "reach. It may run any command",
        f"{SENDS}ANTHROPIC_API_KEY",
        "Let commands reach the host pypi.org",
        "Let commands reach the host *.example.com:8443",
    ]


@pytest.mark.parametrize(
    ("text", "reach", "holds_key"),
    [
        (CLAUDE, "no network but its endpoint.", False),
        (CLAUDE + "network: true", "the whole network.", False),
        (CLAUDE + "sandbox: worktree", "the whole network.", False),
        (CLAUDE + "sandbox: e2b", "no network but its endpoint.", True),
        (CLAUDE + "sandbox: docker", "the whole network, since this sandbox cannot limit it.", True),
        ("evaluator: {agent: copilot, login: true}", "no network but api.github.com and *.", True),
    ],
)
def test_what_cannot_be_sealed_is_said(text, reach, holds_key, monkeypatch):
    monkeypatch.setattr(Container, "sealing", Sealing(hides_key=False, limits_network=False))  # as on macOS

    requests = asked(text)

    assert f"as the evaluator, with {reach}" in requests[0]
    assert any("in the sandbox, where" in request for request in requests) == holds_key


def test_a_list_of_hosts_is_not_promised_where_nothing_keeps_to_it():
    assert "reach the whole network" in asked(CLAUDE + "sandbox: worktree\nnetwork: [pypi.org]")[-1]


def test_a_command_agent_and_the_projects_own_commands_are_shown():
    text = 'evaluator: {agent: {command: [mine, "a\\rb"]}}\n'
    text += "tests: {runner: pytest, install: [pip, install, .], command: [pytest, -x]}"

    requests = "\n".join(asked(text))

    assert 'Run the command ["mine", "a\\rb"] as the evaluator, with no network. It may run any' in requests
    assert ": pip install ." in requests
    assert "pytest -x" in requests


@pytest.mark.parametrize("sandbox", ["bubblewrap", "e2b"])
def test_what_the_first_release_was_trusted_with_still_holds(sandbox, repository):
    released = [
        "Run Claude Code as the evaluator, with network. It may run any command",
        f"{SENDS}ANTHROPIC_API_KEY",
        "Run Copilot CLI as the proposer, with network. It may read the repository",
        "Let Copilot CLI send the repository's files and cases to GitHub Copilot, with"
        " your subscription login",
        "Send the repository's files, cases, mounts and variables to E2B, template base",
    ]
    trust.grant(repository, released, "owner")
    text = CLAUDE + f"proposer: {{agent: copilot, login: true}}\nsandbox: {sandbox}\n"

    assert trust.missing(repository, asked(text)) == []
    trust.grant(repository, asked(text), "owner")
    assert trust.missing(repository, asked(text)) == []
    assert trust.missing(repository, asked(text + "network: true")) == ["Let commands reach the network"]


def test_trust_in_a_sealed_agent_does_not_cover_an_open_one(repository):
    trust.grant(repository, asked(CLAUDE), "owner")

    assert "the whole network" in trust.missing(repository, asked(CLAUDE + "sandbox: worktree"))[0]


def test_a_login_for_the_set_up_command_is_asked_for_only_where_there_is_one(monkeypatch):
    text = "evaluator: {command: [score]}\nsetup: [make]"
    without = asked(text)
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:dummy-password@index.invalid/simple")

    assert [each for each in asked(text) if each not in without] == [
        "Give the set-up command your logins for package indexes and proxies"
    ]
