"""Cases that come from a file which git ignores. A run may score them, but never commit their text."""

from collections.abc import Sequence
from pathlib import Path

from apps.agentfiles.ignored import ignored_among
from apps.cases.case import Case
from apps.core.errors import InputError
from apps.core.text import counted
from apps.targets.schema import Target


def files_of(cases_file: str | None, cases: Sequence[Case]) -> set[str]:
    """The cases file, and those that it includes or links to."""
    others = (path for case in cases for key in ("included", "linked") for path in case.implied.get(key, ()))
    return {cases_file, *others} if cases_file else set()


def private_cases(root: Path, cases_file: str | None, cases: Sequence[Case]) -> dict[str, str]:
    """Each such case's id, with the ignored file."""
    ignored = ignored_among(root, files_of(cases_file, cases))
    found = {case.id: files_of(cases_file, [case]) & ignored for case in cases} if ignored else {}
    return {case_id: min(files) for case_id, files in found.items() if files}


def check_examples(root: Path, target: Target, cases: Sequence[Case]) -> str:
    """Refuses a search that could only copy private cases. Returns a warning where it can do more."""
    proposer = target.proposer
    if proposer is None or "examples" not in proposer.builtin:
        return ""
    answered = [case for case in cases if case.answers and not case.held_out]
    private = private_cases(root, target.cases, answered)
    if not private:
        return ""
    ignored = min(private.values())
    if len(private) == len(answered) and proposer.builtin == ["examples"]:
        raise InputError(
            "git ignores this file, and `examples` can only copy its cases into commits, which would keep "
            "them for good. Choose another proposer, or use cases that may be committed.",
            ignored,
        )
    return f"`examples` leaves out {counted(len(private), 'case')}, because git ignores {ignored}."
