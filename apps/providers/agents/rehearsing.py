"""Starts an agent's program where a trial would, with no model, no credential and so no cost."""

import os
from dataclasses import replace

from apps.providers.agents.failures import StartError, installation
from apps.providers.agents.installed import locate
from apps.providers.agents.spec import AgentSpec
from apps.providers.model import Watcher
from apps.sandbox import Call, Sandbox

TIMEOUT = 120
# No option is known to make somebody's own program do nothing, so it is looked for and not started.
LOOK_FOR = """\
command -v "$1" >/dev/null || { echo "$1 is not found in the sandbox" >&2; exit 127; }
shift
for file; do [ -e "$file" ] || { echo "$file is not in the sandbox: add it to mounts" >&2; exit 1; }; done"""


def rehearse_agent(spec: AgentSpec, sandbox: Sandbox, place: Call, watcher: Watcher) -> str:
    """Returns the version that the program prints, if any. Raises StartError, or another ModelError."""
    installed = locate(spec, sandbox, place.private, watcher)
    if spec.command:
        files = [word for word in spec.command[1:] if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
        command = ["sh", "-c", LOOK_FOR, "sh", installed.program, *files]
    else:
        command = [installed.program, "--version"]
    call = replace(
        place,
        command=command,
        timeout=TIMEOUT,
        mounts=[*place.mounts, *installed.mounts],
        settings={**place.settings, **installed.settings},
    )
    outcome = sandbox.run(call, watcher.check)
    if failure := outcome.failure(TIMEOUT):
        fix = installation(spec) if outcome.status == 127 else ""
        cause = f"{spec.title} does not start in the sandbox: it {failure.rstrip('.')}. {fix}"
        raise StartError(cause.strip(), outcome.log)
    return outcome.masked(outcome.stdout).strip().partition("\n")[0]
