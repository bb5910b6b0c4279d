import os
from importlib.util import find_spec

from apps.core.errors import InputError
from apps.sandbox import bubblewrap
from apps.sandbox.call import Sandbox, Sealing
from apps.sandbox.container import Container
from apps.sandbox.engine import PROGRAMS, find_engine
from apps.sandbox.worktree import Worktree

NAMES = ("bubblewrap", "worktree", *PROGRAMS, "e2b")
# E2B's firewall is given the hosts, but nothing there can reach a relay on this machine.
E2B_SEALING = Sealing(hides_key=False, limits_network=True)


def lacks_isolation(name: str) -> bool:
    """Whether commands would run in a plain worktree, as `auto` does where it finds no sandbox."""
    return name == "worktree" or (name == "auto" and bubblewrap.obstacle() is not None)


def sealing_of(name: str) -> Sealing:
    """Of the sandbox that `choose_sandbox` would give, without starting anything."""
    if lacks_isolation(name):
        return Worktree.sealing
    if name in PROGRAMS:
        return Container.sealing
    return E2B_SEALING if name == "e2b" else bubblewrap.Bubblewrap.sealing


def choose_sandbox(name: str, image: str = "") -> Sandbox:
    if lacks_isolation(name):
        return Worktree()
    if name in PROGRAMS:
        return Container(name, find_engine(name), image)
    if name == "e2b":
        return _e2b(image)
    obstacle = bubblewrap.obstacle()
    if obstacle is None:
        return bubblewrap.Bubblewrap()
    raise InputError(f"bubblewrap cannot be used here: {obstacle}. Fix that, or set `sandbox: worktree`.")


def _e2b(template: str) -> Sandbox:
    if find_spec("e2b") is None:
        raise InputError("E2B's SDK is not installed. Install Overgraft with its extra, as overgraft[e2b].")
    if not os.environ.get("E2B_API_KEY"):
        raise InputError("E2B_API_KEY is not set. Set it to your key and start Overgraft again.")
    from apps.sandbox.remote import E2B

    return E2B(template, E2B_SEALING)
