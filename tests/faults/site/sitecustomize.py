"""Loaded into each Overgraft process under test. It notes every write, and holds the one that is awaited."""

import fcntl
import json
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db.backends.signals import connection_created

FOLDER = Path(os.environ["TRIPWIRE"])
# A write's step is the first here whose function is on the stack.
STEPS = {
    "approve": "approval",
    "finish_interrupted_decisions": "catching up",
    "_advance_branch": "branch",
    "publish": "ledger row",
    "ablate": "ablation",
    "verdict": "verdict",
    "finish": "verdict",
    "measure_baseline": "baseline",
    "learn_noise": "baseline",
    "_keep_or_discard": "measuring",
    "ideas": "proposing",
    "propose": "committing",
    "drive_run": "preparing",
    "undo": "undo",
}
WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "((?:experiments|trials|proposals)_\w+)"')


def step() -> str | None:
    names = {frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())}
    if names & {"evaluate", "propose_in_slot"}:
        return "slot"
    found = next((name for function, name in STEPS.items() if function in names), None)
    return "deciding" if found == "measuring" and "settle" in names and "measure" not in names else found


def note(action: str) -> None:
    if not (name := step()):
        return
    line, armed, held = f"{name}: {action}", FOLDER / "armed", FOLDER / "held"
    with (FOLDER / "writes").open("a") as writes:
        fcntl.flock(writes, fcntl.LOCK_EX)
        writes.write(f"{time.time()}\t{os.getpid()}\t{line}\n")
        wire = json.loads(armed.read_text()) if armed.exists() else None
        if not wire or not re.search(wire["pattern"], line):
            return
        if wire["skip"]:
            armed.write_text(json.dumps({**wire, "skip": wire["skip"] - 1}))
            return
        armed.write_text(mine := json.dumps({"pid": os.getpid(), "write": line, "at": time.time()}))
        armed.replace(held)
    try:
        while held.read_text() == mine:
            time.sleep(0.005)
    except FileNotFoundError:
        pass


def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen":
        words = [str(word) for word in arguments[1]]
        rest = [word for word in words[3:] if word != "-c" and "=" not in word]
        note(f"git {rest[0]}" if words[0] == "git" else "command")
    elif event == "os.rename" and not str(arguments[1]).startswith(
        (str(FOLDER), os.environ["OVERGRAFT_HOME"])
    ):
        note("replace a file")


def on_query(execute: Callable[..., Any], statement: str, *rest: Any) -> Any:
    if write := WRITE.match(statement):
        note(f"{write[1].split()[0].lower()} {write[2].partition('_')[2]}")
    return execute(statement, *rest)


def on_connection(connection: Any, **_: Any) -> None:
    if on_query not in connection.execute_wrappers:
        connection.execute_wrappers.append(on_query)


def noting_fsync(descriptor: Any, fsync: Callable[[Any], None] = os.fsync) -> None:
    note("fsync")
    fsync(descriptor)


def double_messages() -> None:
    from kombu import Producer

    publish: Any = Producer.publish
    Producer.publish = lambda *given, **named: [publish(*given, **named) for _ in range(2)][-1]  # type: ignore[method-assign]


def end_with_owner() -> None:
    """A test that is killed must leave no server behind."""
    try:
        while True:
            os.kill(int(os.environ["TRIPWIRE_OWNER"]), 0)
            time.sleep(1)
    except ProcessLookupError:
        os._exit(1)


threading.Thread(target=end_with_owner, daemon=True).start()
if os.environ.get("TRIPWIRE_DOUBLES_MESSAGES"):
    double_messages()
sys.addaudithook(on_audit)
connection_created.connect(on_connection)
os.fsync = noting_fsync  # type: ignore[assignment]
