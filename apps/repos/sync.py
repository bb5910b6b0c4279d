"""Clone, fetch and push: the git commands that cross a network and so must be stoppable."""

import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from apps.core.errors import InputError
from apps.core.files import remove
from apps.repos import remotes
from apps.repos.git import Git, GitError, complaint
from apps.repos.identity import identity_variables
from apps.repos.models import Repository

Check = Callable[[], None]  # raises to stop the transfer


def clone(repository: Repository, check: Check) -> None:
    destination = Path(repository.path)
    draft = destination.with_name(f"{destination.name}.partial")
    draft.parent.mkdir(parents=True, exist_ok=True)
    with repository.lock():
        if repository.exists:
            return
        remove(draft)
        try:
            _transfer(Git(draft.parent), check, "clone", "--quiet", "--", repository.url, str(draft))
            draft.rename(destination)
        finally:
            remove(draft)


def fetch(repository: Repository, check: Check) -> str:
    """Brings Overgraft's clone up to date, and says what happened."""
    if not repository.url:
        raise InputError(f"{repository.name} is your own checkout, so Overgraft leaves fetching to you.")
    git = repository.git
    _transfer(git, check, "fetch", "--quiet", "--prune", "origin")
    with repository.lock():
        before, upstream = git.commit_at("HEAD"), git.commit_at(f"refs/remotes/origin/{git.branch()}")
        if upstream is None:
            return f"The remote has no branch {git.branch()}."
        # Approvals move the local branch too, so this is not always a fast-forward.
        merge = Git(git.folder, identity_variables(git)).call("merge", "--ff", "--no-edit", upstream)
        if merge.returncode:
            git.call("merge", "--abort")
            cause = complaint(merge.stderr or merge.stdout)
            raise GitError(f"Fetched, but the clone in {git.folder} cannot take the new commits: {cause}")
        after = git.commit_at("HEAD")
    return "Already up to date." if after == before else f"Updated to {upstream[:10]}."


def origin(repository: Repository) -> str | None:
    return repository.git.ask("config", "--get", "remote.origin.url")


def push(repository: Repository, commit: str, branch: str, check: Check) -> None:
    """Never forced: a branch of that name with other history is left as it is."""
    _transfer(repository.git, check, "push", "--quiet", "origin", f"{commit}:refs/heads/{branch}")


def _transfer(git: Git, check: Check, *arguments: str) -> None:
    with subprocess.Popen(
        git.command(*arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=git.environment(),
        start_new_session=True,  # with no terminal, ssh fails rather than wait for a password
    ) as process:
        try:
            while process.returncode is None:
                check()
                with suppress(subprocess.TimeoutExpired):
                    _, stderr = process.communicate(timeout=0.2)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
    if process.returncode:
        raise GitError(remotes.without_credentials(f"git {arguments[0]} failed: {complaint(stderr)}"))
