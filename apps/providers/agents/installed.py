"""Where an agent's program lies, and what a sandbox must show for it to start."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from apps.core.files import remove
from apps.core.home import data_folder
from apps.providers.agents.failures import StartError, installation
from apps.providers.agents.spec import AgentSpec
from apps.providers.model import ModelError, Watcher
from apps.providers.waiting import turn_at
from apps.sandbox import Call, Sandbox, installations

ON_THIS_MACHINE = ("bubblewrap", "worktree")  # other sandboxes have an image, which must hold the agent
PROBE_TIMEOUT = 60
UNPACKED = "COPILOT_PKG_CACHE_HOME"


@dataclass(frozen=True)
class Installed:
    program: str
    mounts: Sequence[Path] = ()
    settings: Mapping[str, str] = field(default_factory=dict)


def find_program(spec: AgentSpec, sandbox: str) -> str:
    if sandbox not in ON_THIS_MACHINE or _is_in_checkout(spec.program):
        return spec.program
    if (found := shutil.which(spec.program)) is None:
        where = "is not an executable file" if "/" in spec.program else "is not on PATH"
        raise ModelError(f"{spec.title} is not installed: `{spec.program}` {where}. {installation(spec)}")
    # Below a linked folder, a sandbox would show an npm launcher without the packages beside it.
    return str(Path(found).parent.resolve() / Path(found).name)


def _is_in_checkout(program: str) -> bool:
    return "/" in program and not program.startswith("/")


def locate(spec: AgentSpec, sandbox: Sandbox, private: Sequence[Path], watcher: Watcher) -> Installed:
    program = find_program(spec, sandbox.name)
    if sandbox.name not in ON_THIS_MACHINE or _is_in_checkout(program):
        return Installed(program)
    real = Path(program).resolve()
    # An npm launcher finds the real program in a package beside its own.
    packages = [folder for folder in real.parents if folder.name == "node_modules"][-1:]
    mounts = [*installations([program], private), *packages]
    if spec.name != "copilot":
        return Installed(program, mounts)
    unpacked = _unpack(Installed(program, mounts), sandbox, private, watcher)
    return Installed(program, [*mounts, unpacked], {UNPACKED: str(unpacked)})


def uses_own_sandbox(
    spec: AgentSpec, installed: Installed, sandbox: Sandbox, place: Call, watcher: Watcher
) -> bool:
    """Only in a plain worktree, since a program's own sandbox cannot be relied on to start inside another."""
    if sandbox.name != "worktree":
        return False
    if spec.name != "codex":
        return True
    # Codex's needs user namespaces. Where they are blocked, it would fail every command and report success.
    probe = replace(place, command=[installed.program, "sandbox", "--", "true"], timeout=PROBE_TIMEOUT)
    return sandbox.run(probe, watcher.check).failure(PROBE_TIMEOUT) is None


def _unpack(copilot: Installed, sandbox: Sandbox, private: Sequence[Path], watcher: Watcher) -> Path:
    """Copilot unpacks 230 MB into each new home. Trials share one copy, which they cannot change."""
    real = Path(copilot.program).resolve()
    folder = data_folder() / "agents" / f"copilot-{hashlib.sha256(bytes(real)).hexdigest()[:12]}"
    stamp, version = folder / "stamp", str(real.stat().st_ctime_ns)
    with turn_at(folder.with_suffix(".lock"), watcher, "Unpacking Copilot CLI"):
        if not stamp.exists() or stamp.read_text() != version:
            remove(folder)
            folder.mkdir()
            command = ["env", f"{UNPACKED}={folder}", copilot.program, "--no-auto-update", "--help"]
            outcome = sandbox.run(
                Call(command, folder, 300, mounts=copilot.mounts, private=private), watcher.check
            )
            if failure := outcome.failure(300):
                raise StartError(f"Copilot CLI does not start: it {failure}.", outcome.log)
            stamp.write_text(version)
    return folder
