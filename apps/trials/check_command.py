"""A case's check command, run in the sandbox on what the subject left."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from pathlib import PurePosixPath

from apps.cases.case import Case
from apps.cases.grading import GradingError, Mark, Observation, input_files
from apps.core.errors import InputError
from apps.core.files import remove
from apps.repos.confined import write_blob
from apps.repos.objects import Blob
from apps.trials.checkouts.pool import Checkout
from apps.trials.workspace import Workspace

FEEDBACK_LIMIT = 2000
NOT_STARTED = (126, 127)


def check_mark(
    workspace: Workspace,
    case: Case,
    seen: Observation,
    *,
    checkout: Checkout | None = None,
    secrets: Collection[str] = (),
) -> Mark:
    """The command reads the subject's output on stdin.

    It runs in the `checkout` that an agent left, which may hold its `secrets`, or else on the baseline.
    """
    timeout, base = workspace.target.evaluator.timeout, workspace.base_commit
    is_fresh = checkout is None
    with nullcontext(checkout) if checkout else workspace.checkout("check", base) as checkout:
        files = input_files(case, checkout.read, base) if is_fresh else {}
        given = {*case.implied.get("sources", {}), *case.files}  # the subject's to change
        try:
            workspace.mount(checkout, workspace.mounts)  # the subject has ended, so those kept from it appear
            _restore(
                checkout,
                files | checkout.read(base, {*case.implied.get("check_files", ())} - given),
            )
        except (InputError, OSError) as error:
            raise GradingError(f"The check of case {case.id} cannot be put in place: {error}") from None
        outcome = workspace.run(case.check, checkout, seen.output.encode(errors="replace").decode(), timeout)
    outcome = replace(outcome, secrets=[*outcome.secrets, *secrets])
    # A missing ./program may be one that the subject failed to write; one on PATH is not its fault.
    is_missing = outcome.status in NOT_STARTED and "/" not in case.check[0] and case.check[0] != "sh"
    if outcome.timed_out or is_missing:
        raise GradingError(f"The check of case {case.id} {outcome.failure(timeout)}.")
    feedback = f"The check exited with status {outcome.status}. {outcome.log[-FEEDBACK_LIMIT:]}"
    return Mark(outcome.status == 0, feedback.strip())


def _restore(checkout: Checkout, files: dict[str, Blob]) -> None:
    """Whatever the subject put in a grader's place goes first, links on the way to it included."""
    for path, blob in files.items():
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            if (checkout.root / folder).is_symlink() or (checkout.root / folder).is_file():
                remove(checkout.root / folder)
        remove(checkout.root / path)
        write_blob(checkout.root, path, blob)
