"""Gives one start of an agent its way to the model, and no other network."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus

from apps.providers.agents.credentials import credential_for
from apps.providers.agents.program import Connection
from apps.providers.agents.spec import AgentSpec
from apps.providers.agents.web_tools import asks_for_the_web
from apps.providers.model import ModelError
from apps.sandbox import Call, RefusedError, Relay, Request, Sandbox, Upstream, host_of

NO_KEY = "none"  # for a server of the user's own that asks for none; the programs insist on something


@contextmanager
def connected(
    spec: AgentSpec, sandbox: Sandbox, place: Call, *, web: bool = False
) -> Iterator[tuple[Call, Connection]]:
    """The call with its network, and what the program is told. Raises ModelError or OutageError."""
    credential = credential_for(spec)
    direct = credential.connection

    def sign(request: Request) -> Mapping[str, str]:
        # The agent's commands hold the token too, so turning the program's own web tools off is not enough.
        if not web and asks_for_the_web(request.body):
            raise RefusedError(
                HTTPStatus.FORBIDDEN, "allows the provider's web tools only with `network: true`"
            )
        return credential.sign(request)

    if direct.url and sandbox.sealing.hides_key:
        with Relay(Upstream(direct.url, sign)) as relay:
            yield replace(place, relay=relay), replace(direct, url=relay.url, key=relay.token)
        return
    if credential.is_account and not direct.key:
        raise ModelError(
            f"With `sandbox: {sandbox.name}` here, {spec.credential} cannot be kept outside the sandbox. "
            "Use bubblewrap, or name a key in `api_key_env`."
        )
    hosts = [host_of(direct.url)] if direct.url else spec.login_hosts
    yield replace(place, hosts=[*place.hosts, *hosts]), replace(direct, key=direct.key or NO_KEY)
