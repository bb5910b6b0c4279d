"""The repository's files that cases use: inputs for the subject, and graders that it must not see."""

import posixpath
from collections.abc import Callable, Collection, Iterable

from apps.cases.case import Case
from apps.repos.objects import Blob

Reader = Callable[[str, Collection[str]], dict[str, Blob]]  # a commit's files, from the store or a checkout


def grader_files(cases: Iterable[Case]) -> list[str]:
    """The files that grading needs besides the cases file: those it includes, and those its checks run."""
    keys = ("included", "check_files")
    paths = {path for case in cases for key in keys for path in case.implied.get(key, ())}
    # A skill's own script and the project's tests are restored for the check, but the subject needs them too.
    visible = ("skill_scripts", "ordinary_files")
    return sorted(paths - {path for case in cases for key in visible for path in case.implied.get(key, ())})


def input_files(case: Case, read: Reader, commit: str) -> dict[str, Blob]:
    """What to write into the subject's checkout. From the run's base commit, no candidate can alter it."""
    sources: dict[str, str] = case.implied.get("sources", {})
    blobs = read(commit, {*sources.values()})
    written = {path: text for path, text in case.files.items() if text is not None}
    return {
        **{path: blobs[source] for path, source in sources.items() if source in blobs},
        **{posixpath.normpath(path): Blob(text.encode()) for path, text in written.items()},
    }
