"""What the rest of Overgraft knows about a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from apps.core.errors import WorkError


@dataclass(frozen=True)
class ModelSpec:
    name: str
    base_url: str | None = None
    api_key_env: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float = 600

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]


@dataclass(frozen=True)
class Reply:
    text: str
    cost_usd: float | None  # None when the price is unknown
    truncated: bool = False


class Watcher(Protocol):
    """Called only from the thread that opened or asked the model."""

    def progress(self, text: str, done: int = 0, total: int = 0) -> None: ...

    def check(self) -> None:
        """Raises when the work should stop."""


class Model(Protocol):
    def answer(self, instructions: str, prompts: Sequence[str], watcher: Watcher) -> list[Reply]:
        """One reply for each prompt, in the same order."""


class ModelError(WorkError):
    """Its text names the cause and the fix, and never holds a key."""


class OutageError(WorkError):
    """The provider stayed away. That says nothing of a candidate, so it is neither a crash nor a score."""
