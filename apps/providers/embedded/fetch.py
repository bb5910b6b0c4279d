"""The download process: `python -m apps.providers.embedded.fetch ORG/NAME FOLDER`.

It prints the total size in bytes once that is known. On failure its last line of stderr is the cause.
"""

import os
import sys
import threading
from pathlib import Path

from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_download, hf_hub_url

from apps.core.text import one_line, shorten
from apps.providers.embedded.download import UNSUPPORTED_STATUS
from apps.providers.embedded.source import CONFIG, SHARD_INDEX, TOKENIZER, WEIGHTS, read_config, weight_files

ANSWER_SECONDS = 60


def fetch(name: str, folder: Path) -> None:
    listing = HfApi().model_info(name, timeout=ANSWER_SECONDS)
    offered = {file.rfilename for file in listing.siblings or ()}

    def get(file: str) -> None:
        hf_hub_download(name, file, revision=listing.sha, local_dir=folder)

    def size(file: str) -> int:
        return get_hf_file_metadata(hf_hub_url(name, file, revision=listing.sha)).size or 0

    description = [CONFIG] if WEIGHTS in offered or SHARD_INDEX not in offered else [CONFIG, SHARD_INDEX]
    for file in offered.intersection(description):
        get(file)
    try:
        # An unsuitable model is refused before its weights are fetched.
        if CONFIG in offered:
            read_config(folder)
        needed = [TOKENIZER, *weight_files(folder)]
        if absent := [file for file in (CONFIG, *needed) if file not in offered]:
            raise ValueError(f"it has no {absent[0]}")
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(UNSUPPORTED_STATUS)
    print(sum(map(size, needed)), flush=True)
    for file in needed:
        get(file)


def explain(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return f"the hub answered {status}. Check the name; a gated or private model needs HF_TOKEN."
    cause = shorten(one_line(str(error)), 300).rstrip(".") or type(error).__name__
    return f"{cause}. Check the connection and the free disk space, or use local:/absolute/folder."


def exit_with_parent() -> None:
    """The parent holds stdin open, so its end closes it, even by SIGKILL."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        fetch(sys.argv[1], Path(sys.argv[2]))
    except Exception as failure:
        sys.exit(explain(failure))
