"""The processes that `serve` starts: python -m overgraft.server.roles (web HOST PORT | worker)."""

import os
import signal
import sys
import threading
import time
import warnings

from overgraft.server.web import serve_pages

GRACE_SECONDS = 8


def work(slots: int, *, evaluate_only: bool = False) -> None:
    from celery.exceptions import SecurityWarning

    from config.celery import app

    # Its advice to pass --uid cannot be followed here, and containers run as root.
    warnings.simplefilter("ignore", SecurityWarning)
    # Threads, because jobs wait on other processes or on native code, and can share one loaded model.
    os.environ.update(C_FORCE_ROOT="1", CELERY_SKIP_CHECKS="1")  # the checks would import every page
    options = ["--pool=threads", f"--concurrency={slots}", "--prefetch-multiplier=0", "--loglevel=WARNING"]
    app.worker_main(
        ["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    )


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
            work(int(os.environ.get("OVERGRAFT_WORKERS", "4")))
        case _:
            sys.exit(__doc__)
