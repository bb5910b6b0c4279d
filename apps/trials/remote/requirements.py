"""What a call finds on the coordinator's machine. A worker that lacks any of it leaves the call alone."""

import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from apps.core.errors import OvergraftError
from apps.jobs.models import Worker
from apps.jobs.presence import this_folder
from apps.providers.registry import key_variable
from apps.sandbox import choose_sandbox
from apps.targets.participants import Participant
from apps.trials.models import TrialRun
from apps.trials.workspace import mount_path

VERSION = version("overgraft")
HOST_SANDBOXES = ("bubblewrap", "worktree")  # the others find programs in their image


@dataclass(frozen=True)
class Requirements:
    version: str
    sandbox: str
    image: str
    variables: Sequence[str]  # names alone: a value never enters the database
    programs: Sequence[str]
    paths: Sequence[str]
    folder: str  # set when only the coordinator's own machine will do

    def obstacle(self, worker: Worker) -> str | None:
        if self.version != VERSION:
            return f"it runs Overgraft {VERSION}, not {self.version}"
        if self.folder and (worker.only_evaluates or worker.folder != self.folder):
            return "the run mounts files from the repository's checkout or uses an agent's login"
        lacking = [
            *(f"the variable {name}" for name in self.variables if name not in os.environ),
            *(f"the program {name}" for name in self.programs if not shutil.which(name)),
            *(path for path in self.paths if not os.path.exists(path)),  # noqa: PTH110  # never raises
        ]
        if lacking:
            return f"it lacks {', '.join(lacking)}"
        return _sandbox_fault(self.sandbox, self.image, minute=int(time.monotonic() // 60))


@lru_cache(maxsize=16)
def _sandbox_fault(name: str, image: str, minute: int) -> str | None:
    """Asked once a minute at most, because a container engine is slow to answer."""
    try:
        choose_sandbox(name or "worktree", image)
    except OvergraftError as error:
        return str(error).rstrip(".")
    return None


def requirements_of(run: TrialRun, participant: Participant) -> Requirements:
    target, root, agent = run.settings, run.repository.root, participant.agent_spec
    mounts = [mount_path(root, mount) for mount in target.mounts]
    specs = [each.spec for each in (participant, target.judge) if each and each.spec]
    keys = [*map(key_variable, specs), agent.key_variable if agent else None]
    named = [participant.command, target.setup, [str(agent.name)] if agent else [], *target.checks]
    commands = [each for each in named if each and run.sandbox in HOST_SANDBOXES]
    programs = sorted({each[0] for each in commands if "/" not in each[0]})
    files = sorted({Path(word) for each in commands for word in each if word.startswith("/")})
    stays_here = participant.login or any(path.is_relative_to(root) for path in (*mounts, *files))
    return Requirements(
        VERSION,
        run.sandbox,
        target.image,
        [name for name in (*target.env, *keys) if name and name in os.environ],
        [name for name in programs if shutil.which(name)],
        [str(path) for path in (*mounts, *files) if os.path.exists(path)],  # noqa: PTH110
        this_folder() if stays_here else "",
    )
