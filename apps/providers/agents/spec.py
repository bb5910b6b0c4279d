"""Which agent program to run, where it sends its requests, and whose credential it uses."""

import shlex
from dataclasses import dataclass
from typing import Literal

from apps.providers.model import DEFAULT_OUTAGE_MINUTES, Price

AgentName = Literal["claude", "codex", "copilot"]


@dataclass(frozen=True)
class Product:
    title: str
    package: str  # on npm
    endpoint: str
    key_variable: str
    skill_folders: tuple[str, ...]  # a skill from elsewhere is put in the first
    instructions: tuple[str, ...]  # text from elsewhere joins the first that exists, or else the last
    other_skill_folders: tuple[str, ...] = ()  # it also loads from these, so a stale copy may lie there
    plugin_manifests: tuple[str, ...] = ()  # a folder that holds one of these can be in `Task.plugins`
    login_hosts: tuple[str, ...] = ()  # all that it needs to reach with a login inside the sandbox


PRODUCTS: dict[AgentName, Product] = {
    "claude": Product(
        "Claude Code",
        "@anthropic-ai/claude-code",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        (".claude/skills",),
        (".claude/CLAUDE.md", "CLAUDE.md"),
        plugin_manifests=(".claude-plugin/plugin.json",),
    ),
    "codex": Product(
        "Codex",
        "@openai/codex",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        (".agents/skills",),
        ("AGENTS.override.md", "AGENTS.md"),
        other_skill_folders=(".codex/skills",),
        login_hosts=("chatgpt.com",),
    ),
    "copilot": Product(
        "Copilot CLI",
        "@github/copilot",
        "GitHub Copilot",
        "COPILOT_GITHUB_TOKEN",
        (".github/skills", ".claude/skills", ".agents/skills"),
        (".github/copilot-instructions.md", "AGENTS.md"),
        plugin_manifests=(".claude-plugin/plugin.json", ".github/plugin/plugin.json"),
        login_hosts=("api.github.com", "*.githubcopilot.com"),
    ),
}
# Somebody's own program is taken to follow the conventions that most agents share.
ANY_PROGRAM = Product("The agent command", "", "", "", (".agents/skills",), ("AGENTS.md",))


@dataclass(frozen=True)
class AgentSpec:
    name: AgentName | Literal["command"]
    model: str | None = None  # the agent's own default
    base_url: str | None = None
    api_key_env: str | None = None
    login: bool = False  # the user's subscription, in place of a key
    timeout: float = 600
    outage_minutes: float = DEFAULT_OUTAGE_MINUTES
    price: Price | None = None  # in place of the list price
    command: tuple[str, ...] = ()  # when the name is "command"

    @property
    def product(self) -> Product:
        return ANY_PROGRAM if self.name == "command" else PRODUCTS[self.name]

    @property
    def program(self) -> str:
        return self.command[0] if self.command else self.name

    @property
    def label(self) -> str:
        """As overgraft.yaml names it."""
        return shlex.join(self.command) or self.name

    @property
    def title(self) -> str:
        return self.product.title

    @property
    def endpoint(self) -> str:
        return self.base_url or self.product.endpoint

    @property
    def login_hosts(self) -> tuple[str, ...]:
        """Where it may go if its credential has to be inside the sandbox. Empty if that stays outside."""
        is_inside = not self.base_url if self.name == "copilot" else self.login
        return self.product.login_hosts if is_inside else ()

    @property
    def key_variable(self) -> str:
        # A GitHub token is of no use to another provider, and must not be sent to one by default.
        own = "COPILOT_PROVIDER_API_KEY" if self.name == "copilot" and self.base_url else None
        return self.api_key_env or own or self.product.key_variable
