"""Each call in a new E2B sandbox. The checkout is sent to its own path there, and comes back changed."""

import io
import math
import shlex
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import e2b

from apps.core.errors import OutageError, WorkError
from apps.core.text import one_line, shorten
from apps.sandbox.call import Call, Check, Outcome, Sealing
from apps.sandbox.hosts import split_entry
from apps.sandbox.launch import HOME, launch_script
from apps.sandbox.process import STDERR_LIMIT, STDOUT_LIMIT, CappedOutput
from apps.sandbox.transfer import MOST_BYTES, mirror, pack
from apps.sandbox.view import places_of

FILES = "/tmp/overgraft"
TRANSFER_SECONDS = 600
FREE_PLAN_SECONDS = 3600  # the longest life that it gives a sandbox
PAUSES = (2, 5, 15, 30, 60, 60, 60)  # while the plan's limit of sandboxes is reached


class E2B:
    name = "e2b"
    warning = ""

    def __init__(self, template: str, sealing: Sealing) -> None:
        self._template, self.sealing = template or None, sealing

    def run(self, call: Call, check: Check) -> Outcome:
        with ExitStack() as cleanup:
            returned = {place: cleanup.enter_context(tempfile.TemporaryFile()) for place in _writable(call)}
            visit = _Visit(call, self._template, returned)
            cleanup.callback(visit.end)
            # The SDK blocks, so it gets a thread that Stop can walk away from.
            threading.Thread(target=visit.run, daemon=True).start()
            while not wait([visit.outcome], 0.1).done:
                check()
            outcome = visit.outcome.result()
            for place, folder in _writable(call).items():
                mirror(returned[place], folder)
            return outcome


class _Visit:
    def __init__(self, call: Call, template: str | None, returned: Mapping[str, IO[bytes]]) -> None:
        self._call, self._template, self._returned = call, template, returned
        self._machine: e2b.Sandbox | None = None
        self._ended = threading.Event()
        self.outcome: Future[Outcome] = Future()

    def run(self) -> None:
        try:
            self._machine = machine = self._create()
            if self._ended.is_set():  # stopped while it was starting
                self.end()
                return
            self._send(machine)
            outcome = self._execute(machine)
            self._fetch(machine)
            self.outcome.set_result(outcome)
        except Exception as error:  # the SDK's errors share no base, and its transports' get through
            self.outcome.set_exception(_explained(error))

    def end(self) -> None:
        self._ended.set()
        if self._machine:
            with suppress(Exception):  # it also ends by itself, when its time is up
                self._machine.kill(request_timeout=10)

    def _create(self) -> e2b.Sandbox:
        life, pauses = math.ceil(self._call.timeout) + 2 * TRANSFER_SECONDS, iter(PAUSES)
        while True:
            try:
                return e2b.Sandbox.create(
                    self._template,
                    life,
                    metadata={"app": "overgraft"},
                    allow_internet_access=self._call.network or bool(self._call.hosts),
                    network=_firewall(self._call),
                )
            except (e2b.RateLimitException, e2b.ServiceBusyException):
                pause = next(pauses, None)
                if pause is None or self._ended.wait(pause):
                    raise
            except e2b.SandboxException as error:
                if error.status_code != 400 or life <= FREE_PLAN_SECONDS:
                    raise
                life = FREE_PLAN_SECONDS

    def _send(self, machine: e2b.Sandbox) -> None:
        call = self._call
        folders = {str(path): path for path in call.mounts} | _writable(call)
        with tempfile.TemporaryFile() as archive:
            pack(folders, archive, hidden=places_of(call.hidden, call.mounts))
            for name, data in {
                "sent": archive,
                "launch": io.BytesIO(launch_script(call, {})),
                "stdin": io.BytesIO(call.stdin),
            }.items():
                machine.files.write(f"{FILES}/{name}", data, request_timeout=TRANSFER_SECONDS)
        # Only root can make the folders above the checkout. The template's own user owns `sent`.
        unpacking = (
            f"mkdir -p {HOME} && tar -xzf {FILES}/sent --no-same-owner -C / && "
            f"chown -hR --reference={FILES}/sent {shlex.join([HOME, *folders])}"
        )
        machine.commands.run(unpacking, user="root", timeout=TRANSFER_SECONDS)

    def _execute(self, machine: e2b.Sandbox) -> Outcome:
        call, started, timed_out = self._call, time.monotonic(), False
        # Into files: with pipes, a daemon that the command left behind would hold the call open.
        command = f"sh {FILES}/launch <{FILES}/stdin >{FILES}/stdout 2>{FILES}/stderr; exit $?"
        try:
            status = machine.commands.run(command, timeout=call.timeout).exit_code
        except e2b.CommandExitException as error:
            status = error.exit_code
        except e2b.TimeoutException:
            if time.monotonic() - started < call.timeout:
                raise  # the sandbox went away
            status, timed_out = 137, True
        stdout, stderr = CappedOutput(STDOUT_LIMIT), CappedOutput(STDERR_LIMIT)
        for name, output in {"stdout": stdout, "stderr": stderr}.items():
            with suppress(e2b.FileNotFoundException):
                for chunk in _download(machine, name):
                    output.add(chunk)
                    if output is stdout and call.until:
                        call.until(chunk)  # too late to end the call, but its reader still sees everything
        secrets = [*call.variables.values(), *call.secrets]
        return Outcome(status, stdout.text(), stderr.text(), timed_out, bool(stdout.dropped), secrets)

    def _fetch(self, machine: e2b.Sandbox) -> None:
        for place, archive in self._returned.items():
            # Status 1 says only that something was still writing.
            packing = f"tar -czf {FILES}/back --hard-dereference -C {shlex.quote(place)} . || [ $? = 1 ]"
            machine.commands.run(packing, user="root", timeout=TRANSFER_SECONDS)
            archive.writelines(_download(machine, "back"))
            archive.seek(0)


def _firewall(call: Call) -> e2b.SandboxNetworkOpts | None:
    """Its rules name hosts, but no ports."""
    if call.network or not call.hosts:
        return None
    names = list(dict.fromkeys(split_entry(entry)[0] for entry in call.hosts))
    return {"allow_out": names, "deny_out": [e2b.ALL_TRAFFIC]}


def _writable(call: Call) -> dict[str, Path]:
    return {str(path): path for path in (call.checkout, *call.writable)} | (
        {HOME: call.home} if call.home else {}
    )


def _download(machine: e2b.Sandbox, name: str) -> Iterator[bytes]:
    size = 0
    with machine.files.read(f"{FILES}/{name}", format="stream", request_timeout=TRANSFER_SECONDS) as stream:
        for chunk in stream:
            size += len(chunk)
            if size > MOST_BYTES:
                raise WorkError("The command left more than can be brought back from the sandbox.")
            yield chunk


def _explained(error: Exception) -> WorkError:
    said = shorten(one_line(str(error)), 300)
    match error:
        case WorkError():
            return error
        case e2b.CommandExitException():
            return WorkError(
                f"Files cannot be moved in the E2B sandbox ({said}). Its template needs GNU tar."
            )
        case e2b.AuthenticationException():
            return OutageError(f"E2B refused the key ({said}). Check E2B_API_KEY.")
        case e2b.TemplateException():
            return OutageError(f"E2B cannot start the template ({said}). Check `image`.")
    return OutageError(f"The E2B sandbox failed ({type(error).__name__}: {said}).")
