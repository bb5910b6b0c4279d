"""A case's check command, run in the sandbox on what the subject left."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import PurePosixPath

from apps.cases.case import Case
from apps.cases.grading.files import input_files
from apps.cases.grading.marks import Mark
from apps.cases.grading.observation import GradingError, Observation
from apps.core.errors import InputError
from apps.core.files import remove
from apps.repos.confined import write_blob
from apps.repos.objects import Blob
from apps.trials.checkouts.pool import Checkout
from apps.trials.workspace import Commands

FEEDBACK_LIMIT = 2000
NOT_STARTED = (126, 127)


def check_mark(case: Case, seen: Observation, commands: Commands) -> Mark:
    """The command reads the subject's output on stdin. A model's check runs on the baseline's files."""
    timeout, base = commands.target.evaluator.timeout, commands.base_commit
    with nullcontext(seen.checkout) if seen.checkout else commands.checkout("check", base) as checkout:
        files = {} if seen.checkout else input_files(case, checkout.read, base)
        given = {*case.implied.get("sources", {}), *case.files}  # the subject's to change
        try:
            commands.mount(checkout, commands.mounts)  # the subject has ended, so those kept from it appear
            _restore(
                checkout,
                files | checkout.read(base, {*case.implied.get("check_files", ())} - given),
            )
        except (InputError, OSError) as error:
            raise GradingError(f"The check of case {case.id} cannot be put in place: {error}") from None
        outcome = commands.run(case.check, checkout, seen.output.encode(errors="replace").decode(), timeout)
    outcome = replace(outcome, secrets=[*outcome.secrets, *seen.secrets])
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
