"""Stand-ins for a container engine and for E2B, made of bubblewrap.

They run Overgraft's own scripts and transfers for real. They cannot show how the services behave.
Run as a program, this is `docker`.
"""

import argparse
import csv
import inspect
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

PATH = f"{Path(sys.base_prefix) / 'bin'}:/usr/bin:/bin"


def bwrap(*options, root=()):
    system = [
        path for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix) if Path(path).exists()
    ]
    binds = [word for path in system for word in ("--ro-bind", path, path)]
    isolation = [
        "--unshare-all",
        "--cap-drop",
        "ALL",
        "--die-with-parent",
        "--clearenv",
        "--setenv",
        "PATH",
        PATH,
    ]
    return [shutil.which("bwrap"), *isolation, *root, *binds, "--proc", "/proc", "--dev", "/dev", *options]


def docker(verb, *words):
    if verb == "info":
        print(json.dumps({"SecurityOptions": ["name=seccomp,profile=builtin"]}))
    elif "absent" in words:
        sys.exit("Error response from daemon: pull access denied for absent")
    elif verb == "run":
        parser = argparse.ArgumentParser()
        for flag in ("rm", "interactive", "init"):
            parser.add_argument(f"--{flag}", action="store_true")
        for option in (
            "name",
            "pull",
            "log-driver",
            "cap-drop",
            "security-opt",
            "user",
            "network",
            "mount",
            "entrypoint",
        ):
            parser.add_argument(f"--{option}", action="append", default=[])
        parser.add_argument("image")
        parser.add_argument("arguments", nargs=argparse.REMAINDER)
        asked = parser.parse_args(words)
        if asked.image == "shell-less":
            print('docker: exec: "sh": executable file not found in $PATH', file=sys.stderr)
            sys.exit(127)
        options = [] if asked.network == ["none"] else ["--share-net"]
        for record in csv.reader(asked.mount):
            mount = dict(field.partition("=")[::2] for field in record)
            options += ["--ro-bind" if "readonly" in mount else "--bind", mount["source"], mount["target"]]
        # A container ends with its first process, and outlives its client.
        command = bwrap("--as-pid-1", *options, *asked.entrypoint, *asked.arguments, root=["--tmpfs", "/tmp"])
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(command[0], [word for word in command if word != "--die-with-parent"])


def install_docker(folder, monkeypatch):
    folder.mkdir()
    (folder / "docker").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{__file__}" "$@"\n')
    (folder / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def install_e2b(folder, monkeypatch):
    """Calls are checked against the real SDK's signatures. Returns the sandboxes, as they are made."""
    import e2b
    from e2b.sandbox_sync.commands.command import Commands
    from e2b.sandbox_sync.filesystem.filesystem import Filesystem

    made, real_create = [], e2b.Sandbox.create

    class Machine:
        def __init__(self, *arguments, **options):
            self.asked = inspect.signature(real_create).bind(*arguments, **options).arguments
            self.root, self.processes, self.is_killed = folder / str(len(made)), [], False
            self.files = self.commands = self
            made.append(self)

        def write(self, path, data, **options):
            inspect.signature(Filesystem.write).bind(self, path, data, **options)
            (self.root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path[1:]).write_bytes(data.read())

        @contextmanager
        def read(self, path, **options):
            inspect.signature(Filesystem.read).bind(self, path, **options)
            if not (self.root / path[1:]).exists():
                raise e2b.FileNotFoundException(path)
            yield [(self.root / path[1:]).read_bytes()]

        def run(self, command, **options):
            inspect.signature(Commands.run).bind(self, command, **options)
            network = ["--share-net"] if self.asked["allow_internet_access"] else []
            words = bwrap(*network, "bash", "-c", command, root=["--bind", str(self.root), "/"])
            with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
                self.processes.append(process)
                try:
                    stderr = process.communicate(timeout=options["timeout"])[1]
                except subprocess.TimeoutExpired:
                    process.kill()
                    raise e2b.TimeoutException("deadline exceeded") from None
            if process.returncode:
                raise e2b.CommandExitException(stderr, "", process.returncode, None)
            return SimpleNamespace(exit_code=0)

        def kill(self, **options):
            assert options.keys() <= e2b.ApiParams.__annotations__.keys()
            self.is_killed = True
            for process in self.processes:
                process.kill()

    monkeypatch.setattr(e2b.Sandbox, "create", Machine)
    monkeypatch.setenv("E2B_API_KEY", "dummy")
    return made


if __name__ == "__main__":
    docker(*sys.argv[1:])
