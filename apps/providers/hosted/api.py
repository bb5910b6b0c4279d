"""What each provider's API offers: one try at one prompt."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

from apps.providers.hosted.endpoint import Endpoint
from apps.providers.model import ModelSpec, Reply

Client = TypeVar("Client")


class Api(Protocol[Client]):
    spec: ModelSpec
    endpoint: Endpoint

    def client(self) -> AbstractAsyncContextManager[Client]: ...

    async def greet(self, client: Client) -> None:
        """Asks for the list of models, which costs nothing. Raises as `ask` does."""

    async def ask(
        self, client: Client, instructions: str, prompt: str, max_tokens: int | None = None
    ) -> Reply:
        """Raises one of the errors in `failures`, or ModelError when another try would not help.

        `max_tokens` replaces the model's own limit.
        """
