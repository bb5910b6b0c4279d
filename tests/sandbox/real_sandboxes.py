"""Whether a real container engine or E2B is there for the contract tests."""

import os
import shutil
import subprocess
import sys
from functools import cache

from apps.core.errors import InputError
from apps.sandbox.container import DEFAULT_IMAGE
from apps.sandbox.engine import find_engine

ELSEWHERE = ("CONTAINER_HOST", "CONTAINER_CONNECTION")
PULL_SECONDS = 600
IMAGES = {"docker": DEFAULT_IMAGE, "podman": os.environ.get("OVERGRAFT_TEST_PODMAN_IMAGE", DEFAULT_IMAGE)}


def absence(name):
    """Why the contract is not run on it, or None. Only an engine of this machine is contacted unasked."""
    if name in os.environ.get("OVERGRAFT_TEST_SANDBOXES", "").split(","):
        return None
    if name == "e2b":
        return None if os.environ.get("E2B_API_KEY") else "E2B_API_KEY is not set"
    if (program := shutil.which(name)) is None:
        return f"{name} is not installed"
    if not _is_local(name, program):
        return f"{name} may use another machine's engine, and OVERGRAFT_TEST_SANDBOXES does not name it"
    return _obstacle(name, program)


def _is_local(name, program):
    if any(map(os.environ.get, ELSEWHERE)) or os.environ.get("DOCKER_HOST", "unix://")[:7] != "unix://":
        return False
    if name == "podman":
        return sys.platform == "linux"  # on other systems it is always a client of some connection
    # This reads the client's own files.
    context = _run(program, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
    return context.stdout.startswith("unix://")


@cache
def _obstacle(name, program):
    try:
        find_engine(name)
        if _run(program, "image", "inspect", IMAGES[name]).returncode:
            _run(program, "pull", "--quiet", IMAGES[name]).check_returncode()
    except (InputError, subprocess.SubprocessError) as error:
        return str(error)
    return None


def _run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=PULL_SECONDS)
