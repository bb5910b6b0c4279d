"""Which agent program to run, where it sends its requests, and whose credential it uses."""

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


PRODUCTS: dict[AgentName, Product] = {
    "claude": Product(
        "Claude Code",
        "@anthropic-ai/claude-code",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        (".claude/skills",),
        (".claude/CLAUDE.md", "CLAUDE.md"),
    ),
    "codex": Product(
        "Codex",
        "@openai/codex",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        (".agents/skills",),
        ("AGENTS.override.md", "AGENTS.md"),
    ),
    "copilot": Product(
        "Copilot CLI",
        "@github/copilot",
        "GitHub Copilot",
        "COPILOT_GITHUB_TOKEN",
        (".github/skills", ".claude/skills", ".agents/skills"),
        (".github/copilot-instructions.md", "AGENTS.md"),
    ),
}


@dataclass(frozen=True)
class AgentSpec:
    name: AgentName
    model: str | None = None  # the agent's own default
    base_url: str | None = None
    api_key_env: str | None = None
    login: bool = False  # the user's subscription, in place of a key
    timeout: float = 600
    outage_minutes: float = DEFAULT_OUTAGE_MINUTES
    price: Price | None = None  # in place of the list price

    @property
    def product(self) -> Product:
        return PRODUCTS[self.name]

    @property
    def title(self) -> str:
        return self.product.title

    @property
    def endpoint(self) -> str:
        return self.base_url or self.product.endpoint

    @property
    def key_variable(self) -> str:
        # A GitHub token is of no use to another provider, and must not be sent to one by default.
        own = "COPILOT_PROVIDER_API_KEY" if self.name == "copilot" and self.base_url else None
        return self.api_key_env or own or self.product.key_variable
