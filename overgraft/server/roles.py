"""The processes that `serve` starts: python -m overgraft.server.roles (web HOST PORT | worker)."""

import os
import signal
import sys
import threading
import time
import warnings

GRACE_SECONDS = 8


def web(host: str, port: int) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    Granian(
        "config.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=8,
        websockets=False,
        log_level=LogLevels.error,
        workers_kill_timeout=2,
    ).serve()


def worker() -> None:
    from celery.exceptions import SecurityWarning

    from config.celery import app

    # Its advice to pass --uid cannot be followed here, and containers run as root.
    warnings.simplefilter("ignore", SecurityWarning)
    # Threads, because jobs wait on other processes or on native code, and can share one loaded model.
    slots = os.environ.get("OVERGRAFT_WORKERS", "4")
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
            web(host, int(port))
        case ["worker"]:
            worker()
        case _:
            sys.exit(__doc__)
