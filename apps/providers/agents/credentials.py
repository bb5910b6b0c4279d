"""The one credential that an agent is given: a key from the environment, or the user's login.

A login goes without its refresh token. A refresh in a throwaway home would sign the user out of the real one.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from apps.core.errors import OutageError
from apps.providers.agents import codex, command, copilot
from apps.providers.agents.records import Event, events
from apps.providers.agents.spec import AgentSpec
from apps.providers.keys import key_named
from apps.providers.model import ModelError

CLAUDE_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
NO_KEY = "none"  # for a server of the user's own that asks for none; the programs insist on something
SIGN_IN = {
    "claude": f"Start `claude` to sign in, or set {CLAUDE_TOKEN} to what `claude setup-token` prints",
    "codex": 'Run `codex login`, with cli_auth_credentials_store = "file" in its config.toml',
    "copilot": f"A login in the system's keychain is not read: drop `login` and set {copilot.GITHUB_KEY}",
}


@dataclass(frozen=True, repr=False)
class Credential:
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # in its home
    secrets: tuple[str, ...] = ()  # within those files


def credential_for(spec: AgentSpec) -> Credential:
    """Raises ModelError, or OutageError for a login that has expired, as it may in the middle of a run."""
    if spec.login:
        found = {"claude": _claude_login, "codex": _codex_login, "copilot": _copilot_login}[spec.name]()
        if found is None:
            raise ModelError(f"No current {spec.title} login was found. {SIGN_IN[spec.name]}.")
        return found
    if spec.command and not spec.base_url:
        return Credential()
    key = key_named(spec.key_variable or "")
    if not key and (spec.api_key_env or not spec.base_url):
        login = "" if spec.base_url else ", or add `login: true` to use your subscription"
        raise ModelError(f"{spec.title} has no key. Set {spec.key_variable}{login}.")
    if spec.command:
        variables = filter(None, [command.KEY_VARIABLE, spec.api_key_env])
        return Credential(dict.fromkeys(variables, key or NO_KEY))
    names = {
        "claude": "ANTHROPIC_API_KEY",
        "codex": codex.KEY_VARIABLE,
        "copilot": copilot.PROVIDER_KEY if spec.base_url else copilot.GITHUB_KEY,
    }
    return Credential({names[spec.name]: key or NO_KEY})


def obstacle(spec: AgentSpec) -> str | None:
    try:
        credential_for(spec)
    except (ModelError, OutageError) as error:
        return str(error)
    return None


def _claude_login() -> Credential | None:
    login = _saved("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json")["claudeAiOauth"]
    given = os.environ.get(CLAUDE_TOKEN, "").strip()
    if not given and 0 < login["expiresAt"].count < time.time() * 1000:
        raise OutageError(f"The Claude Code login has expired. {SIGN_IN['claude']}.")
    token = given or login["accessToken"].text
    return Credential({CLAUDE_TOKEN: token}) if token else None


def _codex_login() -> Credential | None:
    saved = _saved("CODEX_HOME", ".codex", "auth.json")["tokens"]
    tokens = {name: saved[name].text for name in ("id_token", "access_token", "account_id")}
    if not tokens["access_token"]:
        return None
    login = {"tokens": {**tokens, "refresh_token": ""}, "last_refresh": datetime.now(UTC).isoformat()}
    return Credential(files={".codex/auth.json": json.dumps(login)}, secrets=tuple(tokens.values()))


def _copilot_login() -> Credential | None:
    config = _saved("COPILOT_HOME", ".copilot", "config.json")
    tokens = dict(config["copilotTokens"].items() or config["copilot_tokens"].items())
    user = config["lastLoggedInUser"] if config["lastLoggedInUser"].value else config["last_logged_in_user"]
    token = tokens.get(f"{user['host'].text}:{user['login'].text}", Event(None)).text
    return Credential({copilot.GITHUB_KEY: token}) if token else None


def _saved(variable: str, folder: str, name: str) -> Event:
    try:
        text = (Path(os.environ.get(variable) or Path.home() / folder) / name).read_text("utf-8-sig")
    except (OSError, UnicodeError):
        text = ""
    return next(events([re.sub(r"(?m)^\s*//.*", "", text)]), Event(None))  # Copilot heads it with a comment
