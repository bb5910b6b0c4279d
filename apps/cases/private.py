"""Cases that come from a file which git ignores. A run may score them, but never commit their text."""

from collections.abc import Sequence
from pathlib import Path

from apps.agentfiles.ignored import ignored_among
from apps.cases.case import Case


def files_of(cases_file: str | None, cases: Sequence[Case]) -> set[str]:
    """The cases file, and those that it includes or links to."""
    others = (path for case in cases for key in ("included", "linked") for path in case.implied.get(key, ()))
    return {cases_file, *others} if cases_file else set()


def private_cases(root: Path, cases_file: str | None, cases: Sequence[Case]) -> dict[str, str]:
    """Maps the id of each case that comes from an ignored file to that file."""
    ignored = ignored_among(root, files_of(cases_file, cases))
    found = {case.id: files_of(cases_file, [case]) & ignored for case in cases} if ignored else {}
    return {case_id: min(files) for case_id, files in found.items() if files}
