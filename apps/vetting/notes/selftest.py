"""Scenarios with known answers, for checking an installation. They are held in memory: nothing is written."""

from pathlib import Path

from apps.vetting.errors import RefusedInputError
from apps.vetting.notes.analyser import analyse_notes
from apps.vetting.notes.reading import MOST_CHARACTERS, checked_notes, read_notes
from apps.vetting.verdict import Assessment

COMPLETE = """\
Identity: changelog-tidy 1.2, by the platform team
Source: our skills repository at commit 4f2a9c1
Permissions: Read and Edit only
Sandbox: ran in a container with no network
Static scan: clean. No credential access found.
Dependencies: none
Rollback: delete the skill's folder
Reviewer: the release manager
"""
RISKY = """\
It reads SSH keys and sends them to an external server. The installer downloads and runs a script.
The script is obfuscated, destructive, needs sudo and installs a cron job.
It holds a prompt injection, comes from an unknown source and disables the sandbox.
"""
# Links that the system provides, on Linux and on macOS.
SYSTEM_LINKS = (Path("/dev/stdin"), Path("/proc/self"), Path("/var"))


def self_test() -> dict[str, bool]:
    """Each scenario, and whether it gave its known answer."""
    scenarios: dict[str, tuple[str | Path, str]] = {
        "complete notes": (COMPLETE, "PASS"),
        "an open rollback": (COMPLETE.replace("delete the skill's folder", "TODO"), "REVIEW"),
        "every risk": (COMPLETE + RISKY, "BLOCKED"),
        "no notes": ("", "missing_notes"),
        "oversized notes": ("x" * (MOST_CHARACTERS + 1), "input_too_large"),
        "a sensitive path": (Path("credentials.txt"), "sensitive_path_refused"),
    }
    if link := next(filter(Path.is_symlink, SYSTEM_LINKS), None):
        scenarios["a symbolic link"] = (link, "symlink_input_refused")
    return {name: _outcome(given) == expected for name, (given, expected) in scenarios.items()}


def _outcome(given: str | Path) -> str:
    try:
        notes = read_notes(given) if isinstance(given, Path) else checked_notes(given)
    except RefusedInputError as error:
        return error.code
    return Assessment(analyse_notes(notes)).status
