"""Runs a command in isolation. Other packages use the names below."""

from apps.sandbox.bubblewrap import software_digest
from apps.sandbox.call import SHORTEST_SECRET, Call, Outcome, Sandbox, mask
from apps.sandbox.choice import NAMES, choose_sandbox, lacks_isolation
from apps.sandbox.container import DEFAULT_IMAGE
from apps.sandbox.engine import PROGRAMS, installed_program
from apps.sandbox.programs import installations
from apps.sandbox.worktree import Worktree

__all__ = [
    "DEFAULT_IMAGE",
    "NAMES",
    "PROGRAMS",
    "SHORTEST_SECRET",
    "Call",
    "Outcome",
    "Sandbox",
    "Worktree",
    "choose_sandbox",
    "installations",
    "installed_program",
    "lacks_isolation",
    "mask",
    "software_digest",
]
