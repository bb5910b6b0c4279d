"""The processes that `serve` starts: python -m overgraft.server.roles (web HOST PORT | worker)."""

import os
import signal
import sys
import threading
import time

from overgraft.bootstrap import start_django
from overgraft.server.web import serve_pages

GRACE_SECONDS = 8


def work(slots: int, *, evaluate_only: bool = False) -> None:
    from apps.jobs.worker import serve_jobs

    os.environ.update(C_FORCE_ROOT="1", CELERY_SKIP_CHECKS="1")  # the checks would import every page
    serve_jobs(slots, evaluate_only=evaluate_only)


def end_with_parent() -> None:
    """Stdin is a pipe from `serve`. It closes however `serve` ends, a kill included."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=end_with_parent, daemon=True).start()
    match sys.argv[1:]:
        case ["web", host, port]:
            serve_pages(host, int(port))
        case ["worker"]:
            start_django(migrate=False)
            work(int(os.environ["OVERGRAFT_WORKERS"]))
        case _:
            sys.exit(__doc__)
