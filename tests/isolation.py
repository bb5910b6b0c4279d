"""Loaded before Django's settings, so that no test can touch the real home or data folder."""

import atexit
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

scratch = Path(tempfile.mkdtemp(prefix="overgraft-tests-")).resolve()
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
(scratch / "home").mkdir()

for name in list(os.environ):
    if (
        name.startswith(("XDG_", "OPENAI_", "ANTHROPIC_", "CLAUDE_", "CODEX_", "COPILOT_", "GIT_"))
        and name != "GIT_SSL_CAINFO"
    ):
        del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL", "HF_HOME", "HF_TOKEN"):
    os.environ.pop(name, None)

os.environ["HOME"] = str(scratch / "home")
os.environ["OVERGRAFT_HOME"] = str(scratch / "data")
# Models are large and never change, so test runs share them.
os.environ.setdefault("OVERGRAFT_MODELS", str(Path(__file__).parents[1] / ".cache" / "models"))

# `make test-team`: each test process gets its own PostgreSQL and Redis.
team, team_variables = None, {}
if os.environ.get("OVERGRAFT_TEST_TEAM"):
    from benchmarks.team_servers import team_servers

    _servers = ExitStack()
    atexit.register(_servers.close)
    team = _servers.enter_context(team_servers())
    team_variables = team.new_installation()
    os.environ.update(team_variables)
