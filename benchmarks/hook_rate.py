"""Hook events at a steady rate into a real `serve`: python -m benchmarks.hook_rate [--rate N] [--seconds N].

Each sender has its own repository, token and spool, and delivers as `overgraft hook` does: one event,
or all that came in while its last request was under way.
"""

import argparse
import math
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import psutil

from apps.activity.hooks.events import summarise
from apps.activity.hooks.spool import Connection, Item, Spool
from apps.core.errors import WorkError
from benchmarks.scratch import scratch_folder
from benchmarks.targets import Figure, report
from overgraft.bootstrap import start_django
from overgraft.forwarder.delivery import post
from tests.repositories import commit_all

KEEPING_UP_SECONDS = 2  # a server that falls behind has ever longer delays


@dataclass
class Sender:
    spool: Spool
    connection: Connection
    keys: set[str] = field(default_factory=set)
    delays: list[float] = field(default_factory=list)
    requests: int = 0
    refusals: int = 0

    def send(self, moments: list[float]) -> None:
        while len(self.keys) < len(moments):
            time.sleep(max(moments[len(self.keys)] - time.time(), 0))
            while len(self.keys) < len(moments) and (due := moments[len(self.keys)]) <= time.time():
                self._spool(due)
            try:
                self.spool.drain(self._deliver)
            except WorkError:
                self.refusals += 1

    def _spool(self, due: float) -> None:
        payload = {"hook_event_name": "PostToolUse", "session_id": "one", "tool_name": "Bash"}
        event = summarise({**payload, "tool_input": {"command": f"make test-{len(self.keys)}"}}, arrived=due)
        assert event
        self.keys.add(event["key"])
        self.spool.add(event)

    def _deliver(self, items: list[Item]) -> None:
        post(self.connection, items)
        self.requests += 1
        self.delays += (time.time() - item["at"] for item in items)


@contextmanager
def serving() -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-P", "-m", "overgraft", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout or () if "http" in line)
            yield link.partition("/sign-in/")[0], psutil.Process(process.pid)
        finally:
            process.send_signal(signal.SIGINT)


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--senders", type=int, default=20)
    options = parser.parse_args()
    with scratch_folder() as folder:
        start_django()
        from apps.activity.hooks import tokens
        from apps.activity.models import HookEvent
        from apps.repos.registry import register_path

        with serving() as (address, server), ThreadPoolExecutor(options.senders) as pool:
            senders = []
            for number in range(options.senders):
                (root := folder / f"project-{number}").mkdir()
                (root / "README.md").write_text("# Project\n")
                commit_all(root)
                connection = Connection(tokens.issue(register_path(root, "benchmark"), "benchmark"), address)
                senders.append(Sender(Spool(folder / f"spool-{number}"), connection))
                senders[-1].spool.connect(connection)
                post(connection, [])
            used, start = cpu_seconds(server), time.time()
            moments = [start + number / options.rate for number in range(options.rate * options.seconds)]
            shares = (moments[number :: len(senders)] for number in range(len(senders)))
            list(pool.map(Sender.send, senders, shares))
            used, seconds = cpu_seconds(server) - used, time.time() - start
        stored = set(HookEvent.objects.values_list("key", flat=True))
    report(_figures(senders, stored, seconds, used))


def _figures(senders: list[Sender], stored: set[str], seconds: float, used: float) -> list[Figure]:
    sent = {key for sender in senders for key in sender.keys}
    delays = sorted(delay for sender in senders for delay in sender.delays) or [math.inf]
    delay = delays[math.ceil(0.95 * len(delays)) - 1]
    requests, refusals = sum(each.requests for each in senders), sum(each.refusals for each in senders)
    print(f"{len(senders)} senders made {requests:,} requests, and {refusals} more that failed")
    return [
        Figure(
            f"hook events lost, of {len(sent):,} in {seconds:.1f} s",
            f"{len(sent - stored)}",
            "0",
            sent == stored,
        ),
        Figure(
            "delay until stored, 95th percentile",
            f"{delay:.2f} s",
            f"{KEEPING_UP_SECONDS} s",
            delay < KEEPING_UP_SECONDS,
        ),
        Figure(
            "the server's CPU meanwhile",
            f"{used / seconds:.0%} of a core, {used / max(requests, 1) * 1000:.1f} ms a request",
        ),
    ]


if __name__ == "__main__":
    main()
