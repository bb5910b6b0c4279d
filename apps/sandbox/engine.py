"""Finds Docker or Podman, and asks it how it maps users."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass

from apps.core.errors import InputError
from apps.core.text import one_line, shorten

ANSWER_SECONDS = 30
PROGRAMS = {"docker": ("docker", "podman"), "podman": ("podman",)}


@dataclass(frozen=True)
class Engine:
    program: str
    is_podman: bool
    is_rootless: bool

    @property
    def own_options(self) -> list[str]:
        """Options that make the user own what a command writes, so that Overgraft can remove it."""
        user = ["--user", f"{os.getuid()}:{os.getgid()}"]
        if self.is_podman:
            # Podman would pass the host's proxy variables in, with any password that they hold.
            return ["--http-proxy=false", *(["--userns", "keep-id"] if self.is_rootless else []), *user]
        return ["--user", "0:0"] if self.is_rootless else user  # there, the container's root is the user


def installed_program(name: str) -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS[name])), None)


def find_engine(name: str) -> Engine:
    """Raises InputError with the cause and the fix."""
    program = installed_program(name)
    if program is None:
        raise InputError(
            f"{' or '.join(PROGRAMS[name])} is not installed. Install it, or choose another `sandbox`."
        )
    try:
        answer = subprocess.run(
            [program, "info", "--format", "{{json .}}"],
            capture_output=True,
            timeout=ANSWER_SECONDS,
            stdin=subprocess.DEVNULL,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unusable(program, str(error)) from None
    try:
        facts = json.loads(answer.stdout)
    except ValueError:
        facts = None
    # With a format, some versions of Docker exit 0 although the daemon is down.
    errors = facts.get("ServerErrors") if isinstance(facts, dict) else None
    if answer.returncode or errors or not isinstance(facts, dict):
        raise _unusable(program, " ".join(errors or ()) or answer.stderr.decode(errors="replace"))
    if "host" in facts:  # also Podman under the name of docker
        is_rootless = bool(facts["host"].get("security", {}).get("rootless"))
        return Engine(program, is_podman=True, is_rootless=is_rootless)
    is_rootless = "name=rootless" in (facts.get("SecurityOptions") or ())
    return Engine(program, is_podman=False, is_rootless=is_rootless)


def _unusable(program: str, said: str) -> InputError:
    cause = shorten(one_line(said), 300) or "no reason given"
    is_denied = "permission denied" in said.lower()
    fix = (
        "Give your user access to it, or use rootless mode"
        if is_denied
        else "Start it, or choose another `sandbox`"
    )
    return InputError(f"the engine of {program} does not answer ({cause}). {fix}.")
