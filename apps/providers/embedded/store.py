"""The converted models on disk. A model's folder appears by one rename, so it is whole or absent."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from apps.core.files import remove, sync_folder
from apps.core.home import models_folder
from apps.providers.embedded.convert import convert
from apps.providers.embedded.download import download
from apps.providers.embedded.source import CONFIG, CONVERTED_WEIGHTS, TOKENIZER, weight_files
from apps.providers.model import ModelError, Watcher
from apps.providers.waiting import turn_at


def converted_folder(name: str, watcher: Watcher) -> Path:
    """`name` is ORG/NAME or an absolute folder."""
    try:
        return _from_folder(Path(name), watcher) if name.startswith("/") else _from_hub(name, watcher)
    except ValueError as error:
        raise ModelError(
            f"{name} cannot be the embedded model: {error}. Choose a Llama-architecture model with "
            "safetensors weights, or serve this one and use openai:NAME with base_url."
        ) from None
    except OSError as error:
        place = error.filename or models_folder()
        raise ModelError(f"{name} cannot be prepared: {place}: {error.strerror or error}.") from None


def hub_folder(name: str) -> Path:
    return models_folder() / name.replace("/", "--")


def _from_hub(name: str, watcher: Watcher) -> Path:
    def fetched(scratch: Path) -> Path:
        download(name, scratch / "download", watcher)
        return scratch / "download"

    target = hub_folder(name)
    _ensure(target, name, fetched, watcher)
    return target


def _from_folder(source: Path, watcher: Watcher) -> Path:
    if not source.is_dir():
        raise ModelError(f"{source} is not a folder. Name the folder that holds the model's {CONFIG}.")
    if (source / CONVERTED_WEIGHTS).is_file():
        return source
    files = [source / name for name in (CONFIG, TOKENIZER, *weight_files(source))]
    if absent := [file.name for file in files if not file.is_file()]:
        raise ValueError(f"it has no {absent[0]}")
    states = [(file.name, (state := file.stat()).st_size, state.st_mtime_ns) for file in files]
    family = f"folder-{_digest(str(source.resolve()))}"
    target = models_folder() / f"{family}-{_digest(states)}"
    if _ensure(target, source.name, lambda _: source, watcher):
        for outdated in set(models_folder().glob(f"{family}-*")) - {target}:
            remove(outdated)
    return target


def _ensure(target: Path, label: str, get_source: Callable[[Path], Path], watcher: Watcher) -> bool:
    """Says whether this call did the conversion."""
    if (target / CONVERTED_WEIGHTS).is_file():
        return False

    def on_layer(done: int, total: int) -> None:
        watcher.check()
        watcher.progress(f"Converting {label}", done, total)

    lock, scratch = target.parent / ".locks" / target.name, target.parent / ".unfinished" / target.name
    with turn_at(lock, watcher, f"Waiting while another run prepares {label}"):
        if (target / CONVERTED_WEIGHTS).is_file():
            return False
        remove(scratch)  # left by a process that was killed
        try:
            draft = scratch / "converted"
            draft.mkdir(parents=True)
            convert(get_source(scratch), draft, on_layer)
            _publish(draft, target)
        finally:
            remove(scratch)
    return True


def _publish(draft: Path, target: Path) -> None:
    for path in draft.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    sync_folder(draft)
    remove(target)
    draft.rename(target)
    sync_folder(target.parent)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
