"""What a configuration asks to be trusted with. These sentences are stored, so rewording one asks again."""

import json
import shlex
from collections.abc import Iterable, Iterator

from apps.providers.registry import endpoint, key_variable
from apps.sandbox import DEFAULT_IMAGE, lacks_isolation
from apps.targets.schema import Target


def trust_requests(targets: Iterable[Target]) -> list[str]:
    sides = [side for target in targets for side in (target, target.other_side)]
    return list(dict.fromkeys(request for side in sides for request in _requests(side)))


def _requests(target: Target) -> Iterator[str]:
    for role, command in target.commands.items():
        network = " with network" if role == "setup" else ""
        yield f"Run the {role} command{network}: {_shown(command)}"
    yield from (f"Run a case's check command: {_shown(command)}" for command in target.checks)
    for role, agent in target.agents.items():
        # Codex has no way to read but its shell.
        may = "run any command" if role == "evaluator" or agent.name == "codex" else "read the repository"
        yield f"Run {agent.title} as the {role}, with network. It may {may}"
        credential = "your subscription login" if agent.login else f"the key in {agent.key_variable}"
        place = _shown([agent.base_url]) if agent.base_url else agent.endpoint
        yield f"Let {agent.title} send the repository's files and cases to {place}, with {credential}"
    if target.needs_sandbox:
        if lacks_isolation(target.sandbox):
            yield "Run commands in a plain worktree, without isolation"
        if target.sandbox in ("docker", "podman"):
            yield f"Run commands in a container of the image {target.image or DEFAULT_IMAGE}"
        if target.sandbox == "e2b":
            template = target.image or "base"
            yield f"Send the repository's files, cases, mounts and variables to E2B, template {template}"
        if target.network:
            yield "Let commands reach the network"
        yield from (f"Pass the variable {name} to commands" for name in target.env)
        yield from (f"Let commands read {_shown([mount])}" for mount in target.mounts)
    for participant in (target.evaluator, target.proposer, target.judge):
        spec = participant.spec if participant else None
        address = endpoint(spec) if spec else None
        if spec and address:
            variable = key_variable(spec)
            key = f", with the key in {variable}" if variable else ""
            yield f"Send editable files and cases to {_shown([address])}{key}"


def _shown(words: list[str]) -> str:
    """The command as a person reads it, escaped so that no line break or hidden character disguises it."""
    return shlex.join(words) if all(word.isprintable() for word in words) else json.dumps(words)
