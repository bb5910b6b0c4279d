"""Downloads run in a child process, because huggingface_hub cannot be interrupted from a thread."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from apps.providers.model import ModelError, Watcher
from apps.providers.waiting import POLL_SECONDS

UNSUPPORTED_STATUS = 3
SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    # Plain HTTP writes a file from start to end, so its size is the progress.
    "HF_HUB_DISABLE_XET": "1",
    # An installed wheel keeps `apps` off the default path.
    "PYTHONPATH": str(Path(__file__).parents[3]),
}


def download(name: str, folder: Path, watcher: Watcher) -> None:
    """Raises ValueError when the model could not be converted."""
    folder.mkdir(parents=True)
    total_file, log_file = folder.with_suffix(".total"), folder.with_suffix(".log")
    command = [sys.executable, "-P", "-m", "apps.providers.embedded.fetch", name, str(folder)]
    with (
        total_file.open("wb") as stdout,
        log_file.open("wb") as stderr,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, env=os.environ | SETTINGS
        ) as child,
    ):
        try:
            _follow(child, f"Downloading {name}", folder, total_file, watcher)
        finally:
            child.kill()
    if child.returncode:
        lines = log_file.read_text(errors="replace").splitlines()
        cause = lines[-1] if lines else f"the download ended with status {child.returncode}. Try again."
        if child.returncode == UNSUPPORTED_STATUS:
            raise ValueError(cause)
        raise ModelError(f"{name} cannot be downloaded: {cause}")


def _follow(
    child: "subprocess.Popen[bytes]", text: str, folder: Path, total_file: Path, watcher: Watcher
) -> None:
    reported = None
    while True:
        watcher.check()
        ended = child.poll() is not None
        total = int(total_file.read_text() or 0)
        amounts = (min(_bytes_in(folder), total), total)
        if reported is None or amounts > reported:
            watcher.progress(text, *amounts)
            reported = amounts
        if ended:
            return
        time.sleep(POLL_SECONDS)


def _bytes_in(folder: Path) -> int:
    count = 0
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(FileNotFoundError):  # a finished file is moved
                count += Path(parent, file).stat().st_size
    return count
