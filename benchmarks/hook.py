"""How long an agent waits for `overgraft hook`, beside a Python that does nothing.

python -m benchmarks.hook
"""

import json
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from apps.activity.hooks.spool import Connection, Spool
from benchmarks.scratch import scratch_folder
from tests.repositories import commit_all

CALLS, TARGET_MILLISECONDS = 30, 100
HOOK = [sys.executable, "-P", "-m", "overgraft", "hook"]


def milliseconds(label: str, command: list[str], root: Path, output: str = "ok") -> float:
    event = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(root), "tool_name": "Bash"}
    payload = json.dumps({**event, "tool_input": {"command": "make test"}, "tool_response": output}).encode()
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        subprocess.run(command, input=payload, capture_output=True, check=True)
        times.append((time.perf_counter() - start) * 1000)
        time.sleep(0.3)  # an agent thinks between events
    median = statistics.median(times)
    print(
        f"{label:32} median {median:4.0f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:4.0f} ms"
    )
    return median


def main() -> None:
    with scratch_folder() as folder:
        root = folder / "project"
        root.mkdir()
        (root / "README.md").write_text("# Project\n")
        commit_all(root)
        spool = Spool.of(root)
        milliseconds("python -c pass", [sys.executable, "-c", "pass"], root)
        with socket.create_server(("127.0.0.1", 0)) as silent:
            spool.connect(Connection("ogh_benchmark", f"http://127.0.0.1:{silent.getsockname()[1]}"))
            medians = [milliseconds("server that never answers", HOOK, root)]
        spool.connect(Connection("ogh_benchmark"))
        medians.append(milliseconds("server down", HOOK, root))
        medians.append(milliseconds("server down, 1 MB of tool output", HOOK, root, "x" * 1_000_000))
        time.sleep(5)  # for the last detached children
        spooled, sent = len(spool.waiting()), CALLS * len(medians)
        print(f"{spooled} of {sent} events spooled")
        if spooled != sent or max(medians) >= TARGET_MILLISECONDS:
            sys.exit(f"Missed the target of {TARGET_MILLISECONDS} ms with nothing lost.")


if __name__ == "__main__":
    main()
