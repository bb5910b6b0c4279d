from apps.core.errors import InputError
from apps.jobs.sandbox import bubblewrap
from apps.jobs.sandbox.call import Sandbox
from apps.jobs.sandbox.worktree import Worktree


def choose_sandbox(name: str) -> Sandbox:
    """`auto` falls back to a plain worktree. A sandbox that was asked for by name never does."""
    if name == "worktree":
        return Worktree()
    obstacle = bubblewrap.obstacle()
    if obstacle is None:
        return bubblewrap.Bubblewrap()
    if name == "auto":
        return Worktree()
    raise InputError(f"bubblewrap cannot be used here: {obstacle}. Fix that, or set `sandbox: worktree`.")
