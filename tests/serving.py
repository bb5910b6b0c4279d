import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

import psutil


@dataclass
class Server:
    process: subprocess.Popen
    link: str

    @property
    def url(self):
        return self.link.partition("/sign-in/")[0]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@contextmanager
def serving(*options):
    """The real `overgraft serve`, with its web server and Celery worker, on this test's data folder."""
    command = [sys.executable, "-m", "overgraft", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ) as process:
        try:
            links = (re.search(r"http\S+", line) for line in process.stdout)
            link = next(filter(None, links), None)
            assert link, "serve ended without printing a link"
            yield Server(process, link[0])
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
