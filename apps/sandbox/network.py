"""What a sandbox does about a call's relay and hosts, whichever way it carries their connections."""

import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from apps.sandbox.call import Call, Check, Outcome
from apps.sandbox.hosts import loopback_addresses

PROXY_PORT = 28417  # inside a call without a relay. It lies below the ports that Linux hands out.
LOOPBACK = "localhost,127.0.0.1,::1"  # a project's tests must reach the servers that they start


class Network:
    """The gateway of one call, and the ports and variables by which the call finds it."""

    def __init__(self, call: Call, is_private: bool) -> None:
        from apps.sandbox.gateway import Gateway  # httpx is slow to load, and most calls need none

        self._call, self._is_private = call, is_private
        hosts = call.hosts if is_private else ()
        self._gateway = Gateway(call.relay, hosts)
        own_port = call.relay.port if call.relay else PROXY_PORT
        self._direct = [address for address in loopback_addresses(hosts) if address.port != own_port]
        self.ports = [own_port, *(address.port for address in self._direct)]

    @property
    def variables(self) -> dict[str, str]:
        """They replace the user's own, whose proxy the gateway goes through."""
        passed = self._call.variables
        if self._is_private:
            proxy = f"http://127.0.0.1:{self.ports[0]}"
            settings = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": LOOPBACK}
        else:
            own = passed.get("no_proxy") or passed.get("NO_PROXY")
            settings = {"no_proxy": f"{own},{LOOPBACK}" if own else LOOPBACK}
        settings |= {name.upper(): value for name, value in settings.items()}
        if self._is_private and self._call.hosts:
            settings["NODE_USE_ENV_PROXY"] = "1"
        return settings

    def serve(self, listeners: Sequence[socket.socket]) -> None:
        """Takes over a listener for each of `ports`."""
        for listener, leads_to in zip(listeners, [None, *self._direct], strict=True):
            self._gateway.serve(listener, leads_to)

    def serve_on_loopback(self) -> None:
        """For a call that shares this machine's network."""
        assert self._call.relay
        self._call.relay.socket.listen(socket.SOMAXCONN)
        self.serve([self._call.relay.socket.dup()])

    def completed(self, outcome: Outcome) -> Outcome:
        self.raise_failure()
        relay = self._call.relay
        secrets = [*outcome.secrets, *([relay.token, *relay.secrets] if relay else [])]
        return replace(outcome, refused=tuple(self._gateway.refused), secrets=secrets)

    def close(self) -> None:
        self._gateway.close()

    def raise_failure(self) -> None:
        """Ends a call for which no credential can be had."""
        if self._call.relay and self._call.relay.failure:
            raise self._call.relay.failure


def run_with_network(
    call: Call, check: Check, run: Callable[[Network | None, Check], Outcome], *, is_private: bool
) -> Outcome:
    """Gives `run` a gateway if the call needs one. Without `is_private`, only a relay does."""
    if not call.relay and not (call.hosts and is_private):
        return run(None, check)
    with closing(Network(call, is_private)) as network:

        def check_both() -> None:
            check()
            network.raise_failure()

        return network.completed(run(network, check_both))
