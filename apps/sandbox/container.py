"""Each call in a new Docker or Podman container, with the checkout bound at its own path."""

import csv
import io
import os
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from apps.core.errors import OutageError
from apps.core.files import remove
from apps.sandbox.call import Call, Check, Outcome, SandboxError, Sealing
from apps.sandbox.engine import ANSWER_SECONDS, Engine
from apps.sandbox.forwarders import write_forwarders
from apps.sandbox.launch import HOME, launch_script
from apps.sandbox.network import Network, run_with_network
from apps.sandbox.process import supervise
from apps.sandbox.view import places_of

DEFAULT_IMAGE = "docker.io/library/python:3.12-slim"
PULL_SECONDS = 3600
ENGINE_STATUSES = (1, 125, 126, 127)
FILES = "/run/overgraft"
# The container ends with this shell. Its stdin is a lifeline, which closes even when Overgraft is killed.
KEEPER = f"""[ ! -e {FILES}/forward ] || sh {FILES}/forward || exit 125
exec 3<&0
sh {FILES}/launch <{FILES}/stdin 3<&- &
command=$!
(read -r _ <&3; kill -9 $command) >/dev/null 2>&1 &
wait $command 2>/dev/null
status=$?
: >{FILES}/ended
exit $status"""


class Container:
    warning = ""
    # On other systems the engine runs in a virtual machine, which a Unix socket does not lead out of.
    sealing = Sealing(hides_key=sys.platform == "linux", limits_network=sys.platform == "linux")

    def __init__(self, name: str, engine: Engine, image: str) -> None:
        self.name = name
        self._engine, self._image = engine, image or DEFAULT_IMAGE
        self._has_image = False

    def run(self, call: Call, check: Check) -> Outcome:
        self._fetch_image(call, check)
        if call.hosts and not self.sealing.limits_network:
            call = replace(call, network=True)
        return run_with_network(call, check, partial(self._run, call), is_private=not call.network)

    def _run(self, call: Call, network: Network | None, check: Check) -> Outcome:
        # Beside the checkout, because an engine in a virtual machine may not see the system's /tmp.
        scratch = Path(tempfile.mkdtemp(prefix="call-", dir=call.checkout.parent))
        try:
            files = scratch / "files"  # one level down, so that the command cannot open the folder to others
            files.mkdir()
            (scratch / "home").mkdir()
            (scratch / "empty-folder").mkdir()
            (scratch / "empty-file").touch()
            (files / "launch").write_bytes(launch_script(call, network.variables if network else {}))
            if network:
                network.serve([_listen(files, str(port)) for port in network.ports])
                write_forwarders(files, FILES, network.ports)
            (files / "stdin").write_bytes(call.stdin)
            outcome = self._run_container(call, check, scratch)
            if outcome.status in ENGINE_STATUSES and not outcome.timed_out and not (files / "ended").exists():
                raise SandboxError(f"{self.name} could not run the image {self._image}: {outcome.log}")
            return outcome
        finally:
            remove(scratch)

    def _run_container(self, call: Call, check: Check, scratch: Path) -> Outcome:
        name = f"overgraft-{uuid.uuid4().hex}"
        process = self._start(
            ["run", "--name", name, *self._options(call, scratch), self._image, "-c", KEEPER]
        )
        assert process.stdin
        lifeline = os.dup(process.stdin.fileno())

        def end() -> None:
            os.close(lifeline)
            if process.poll() is None or not (scratch / "files/ended").exists():
                process.kill()  # which by itself would leave the container running
                with suppress(subprocess.TimeoutExpired):
                    removal = [self._engine.program, "rm", "--force", name]
                    subprocess.run(
                        removal, capture_output=True, timeout=ANSWER_SECONDS, start_new_session=True
                    )

        return supervise(process, replace(call, stdin=b""), check, end)

    def _options(self, call: Call, scratch: Path) -> Iterator[str]:
        yield from ("--rm", "--interactive", "--init", "--pull", "never", "--log-driver", "none")
        yield from ("--cap-drop", "ALL", "--security-opt", "no-new-privileges")
        yield from ("--security-opt", "label=disable")  # else SELinux would need the user's files relabelled
        yield from self._engine.own_options
        if not call.network:
            yield from ("--network", "none")
        for path in dict.fromkeys(call.mounts):
            yield from _bind(path, path, "readonly")
        for place in places_of(call.hidden, call.mounts):
            yield from _bind(
                scratch / ("empty-folder" if place.is_dir() else "empty-file"), place, "readonly"
            )
        for path in dict.fromkeys(call.writable):
            yield from _bind(path, path)
        yield from _bind(scratch / "files", FILES)
        yield from _bind(call.home or scratch / "home", HOME)
        yield from _bind(call.checkout, call.checkout)
        yield from ("--entrypoint", "sh")

    def _fetch_image(self, call: Call, check: Check) -> None:
        """Pulls the image beforehand, so that a slow download is not taken for a slow command."""
        if self._has_image:
            return
        for arguments in (["image", "inspect"], ["pull", "--quiet"]):
            process = self._start([*arguments, self._image])
            outcome = supervise(process, Call([], call.checkout, PULL_SECONDS), check, process.kill)
            failure = outcome.failure(PULL_SECONDS)
            if not failure:
                self._has_image = True
                return
        raise OutageError(f"The image {self._image} cannot be fetched: {self.name} {failure}. Check `image`.")

    def _start(self, arguments: Sequence[str]) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [self._engine.program, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )


def _listen(folder: Path, name: str) -> socket.socket:
    """A socket's path has at most 107 bytes, so the folder is named by a descriptor."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return socket.create_server(f"/proc/self/fd/{descriptor}/{name}", family=socket.AF_UNIX)
    finally:
        os.close(descriptor)


def _bind(source: Path, target: Path | str, *flags: str) -> tuple[str, str]:
    """The option for a bind mount. Both engines read it as CSV, so a path may hold commas and colons."""
    record = io.StringIO()
    csv.writer(record).writerow(["type=bind", f"source={source}", f"target={target}", *flags])
    return "--mount", record.getvalue().removesuffix("\r\n")
