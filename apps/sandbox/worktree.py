import os
import subprocess
import sys
import tempfile
from pathlib import Path

from apps.core.files import remove
from apps.sandbox.call import Call, Check, Outcome
from apps.sandbox.process import base_environment, supervise

REAPER = Path(__file__).with_name("reaper.py")


class Worktree:
    name = "worktree"
    warning = (
        "Commands run in a plain worktree, not an isolated sandbox: they get their own checkout and a "
        "cleared environment, but can reach the network and every file that you can."
    )

    def run(self, call: Call, check: Check) -> Outcome:
        home = tempfile.mkdtemp(prefix="overgraft-call-")
        # Without a ceiling, git would find any repository that holds the data folder.
        ceiling = {"GIT_CEILING_DIRECTORIES": str(call.checkout.parent)}
        watched, held = os.pipe()
        try:
            with os.fdopen(held, "wb") as lifeline:
                process = subprocess.Popen(
                    [sys.executable, "-I", "-S", str(REAPER), str(watched), home, *call.command],
                    cwd=call.checkout,
                    env={**base_environment(str(call.home or home), home), **ceiling, **call.variables},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[watched],
                    start_new_session=True,
                )
                return supervise(process, call, check, end=lifeline.close)
        finally:
            os.close(watched)
            remove(Path(home))
