import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from apps.sandbox.call import Call, Check, Outcome
from apps.sandbox.launch import HOME
from apps.sandbox.process import base_environment, supervise
from apps.sandbox.programs import installations, interpreters_of

# Never `/` itself: even read-only, that leaves the host's Unix sockets within reach.
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
SETTINGS = ("alternatives", "ld.so.cache", "localtime", "passwd", "group", "hosts", "nsswitch.conf")
NETWORK_SETTINGS = ("resolv.conf", "ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust")

# The package managers' records of what is under /usr, and the folders there that they do not manage.
SYSTEM_SOFTWARE = (
    *("/var/lib/dpkg/status", "/var/lib/rpm", "/var/lib/pacman/local", "/lib/apk/db"),
    *("/usr/local", "/usr/lib/node_modules"),
)


class Bubblewrap:
    name = "bubblewrap"
    warning = ""

    def __init__(self) -> None:
        self._readable = cache(_readable)  # a run makes the same few calls again and again

    def run(self, call: Call, check: Check) -> Outcome:
        # The variables go through a file: on the command line, every local user could read them.
        with os.fdopen(os.memfd_create("variables"), "w+b") as variables:
            for name, value in {**base_environment(HOME, "/tmp"), **call.variables}.items():
                variables.write(os.fsencode(f"--setenv\0{name}\0{value}\0"))
            variables.seek(0)
            options = [*_isolation(call.network), *self._binds(call), "--args", str(variables.fileno())]
            process = subprocess.Popen(
                [shutil.which("bwrap") or "bwrap", *options, "--", *call.command],
                env={},  # bwrap's own environment can be read from inside, in /proc/1
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[variables.fileno()],
                start_new_session=True,
            )
        # Its process namespace dies with it, and takes every descendant along.
        return supervise(process, call, check, end=process.kill)

    def _binds(self, call: Call) -> Iterator[str]:
        for path in self._readable(tuple(call.command), tuple(call.mounts), tuple(call.private)):
            yield from ("--ro-bind", str(path), str(path))
        if call.home:
            yield from ("--bind", str(call.home), HOME)
        yield from ("--bind", str(call.checkout), str(call.checkout), "--chdir", str(call.checkout))


@cache
def obstacle() -> str | None:
    """Why bubblewrap cannot be used here, or None when it can."""
    if not shutil.which("bwrap"):
        return "bwrap is not installed (the package is usually called bubblewrap)"
    trial = subprocess.run(["bwrap", *_isolation(network=False), "/bin/sh", "-c", ":"], capture_output=True)
    return (trial.stderr.decode(errors="replace").strip() or "bwrap failed") if trial.returncode else None


def software_digest(command: Sequence[str], private: Sequence[Path]) -> str:
    """Changes when a program or a library that the command can load is installed, removed or edited."""
    places = (*map(Path, SYSTEM_SOFTWARE), *_readable(command, (), private))
    return hashlib.sha256(b"".join(map(folder_digest, places))).hexdigest()


def folder_digest(place: Path) -> bytes:
    """Of the name, size and time of each file in a folder, or of a single file."""
    files = [str(place)] if place.is_file() else []
    for parent, folders, names in os.walk(place):
        folders[:] = [name for name in folders if name != "__pycache__"]
        files += [f"{parent}/{name}" for name in names]
    digest = hashlib.sha256()
    for path in sorted(files):
        with suppress(OSError):  # a broken link, or a file that has just gone
            status = os.stat(path)  # noqa: PTH116  # there are tens of thousands
            digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}\0"))
    return digest.digest()


def _isolation(network: bool) -> Iterator[str]:
    yield from ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--clearenv")
    yield from ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", HOME)
    if network:
        yield "--share-net"
    for folder in SYSTEM:
        link = Path(folder).is_symlink()
        yield from (
            ("--symlink", str(Path(folder).readlink()), folder) if link else ("--ro-bind-try", folder, folder)
        )
    for name in SETTINGS + (NETWORK_SETTINGS if network else ()):
        yield from ("--ro-bind-try", f"/etc/{name}", f"/etc/{name}")


def _readable(command: Sequence[str], mounts: Sequence[Path], private: Sequence[Path]) -> list[Path]:
    bound = [Path(folder) for folder in SYSTEM]
    for path in sorted({*installations(command, private), *interpreters_of(mounts, private), *mounts}):
        if not any(path.is_relative_to(folder) for folder in bound):
            bound.append(path)
    return bound[len(SYSTEM) :]
