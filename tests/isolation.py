"""Loaded before Django's settings, so that no test can touch the real home or data folder."""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from apps.core.files import free_slot, remove

# Without cached bytecode, every process that a test starts takes seconds longer.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

_held = ExitStack()
atexit.register(_held.close)

# Numbered, so that what a killed run left goes with the next one.
_slots = Path(tempfile.gettempdir(), f"overgraft-tests-{os.getuid()}").resolve()
_slots.mkdir(mode=0o700, exist_ok=True)
scratch = _held.enter_context(free_slot(_slots, "run"))
remove(scratch)
_held.callback(shutil.rmtree, scratch, ignore_errors=True)
(scratch / "home").mkdir(parents=True)
# Tests kill whole process trees. xdist's workers inherit it, and a deeper one would be too long for sockets.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["TMPDIR"] = str(scratch)

PROVIDERS = ("OPENAI_", "ANTHROPIC_", "CLAUDE_", "CODEX_", "COPILOT_")
CLOUDS = ("AWS_", "AZURE_", "IDENTITY_", "MSI_", "GOOGLE_", "GCE_", "GCLOUD_", "CLOUDSDK_", "CLOUD_ML_")
for name in list(os.environ):
    if name.startswith(("XDG_", "GIT_", *PROVIDERS, *CLOUDS)) and name != "GIT_SSL_CAINFO":
        del os.environ[name]
# Without credentials, the clouds' libraries would ask this machine's metadata service for some.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true", AZURE_TOKEN_CREDENTIALS="EnvironmentCredential"
)
for name in ("DATABASE_URL", "REDIS_URL", "HF_HOME", "HF_TOKEN"):
    os.environ.pop(name, None)

os.environ["HOME"] = str(scratch / "home")
os.environ["OVERGRAFT_HOME"] = str(scratch / "data")
# As under `uv run`. A version manager's `python3` starts slowly, and brings all its versions into a sandbox.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
# Git waits for the disk after writing a pack. Only a power cut could tell that it does not.
os.environ.update(GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.fsync", GIT_CONFIG_VALUE_0="none")
# Models are large and never change, so test runs share them.
os.environ.setdefault("OVERGRAFT_MODELS", str(Path(__file__).parents[1] / ".cache" / "models"))

# `make test-team`: each test process gets its own PostgreSQL and Redis.
team, team_variables = None, {}
if os.environ.get("OVERGRAFT_TEST_TEAM"):
    from tests.team_servers import team_servers

    team = _held.enter_context(team_servers())
    team_variables = team.new_installation()
    os.environ.update(team_variables)
