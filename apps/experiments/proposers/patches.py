"""Targeted find-and-replace edits, as a model returns them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from apps.core.text import storable, unix_newlines


class PatchError(ValueError):
    """Worded for the model, which gets a chance to correct itself."""


def json_objects(reply: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False)
    start = reply.find("{")
    while start >= 0:
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(reply, start)[0]
        start = reply.find("{", start + 1)


def find_answer(reply: str) -> dict[str, Any]:
    """The first JSON object with `edits`, whatever prose or code fence surrounds it."""
    for answer in json_objects(reply):
        if isinstance(answer.get("edits"), list):
            return answer
    raise PatchError("the reply holds no JSON object with a list of `edits`")


def apply_edits(texts: Mapping[str, str], edits: list[Any]) -> dict[str, str]:
    """The new text of each file that the edits touch. An empty `find` appends."""
    edited: dict[str, str] = {}
    for edit in edits:
        if not isinstance(edit, dict) or not all(
            isinstance(edit.get(key), str) for key in ("find", "replace")
        ):
            raise PatchError("each edit needs `path`, `find` and `replace` as strings")
        path = _path(edit.get("path"), texts)
        find, replacement = (unix_newlines(storable(edit[key])) for key in ("find", "replace"))
        text = edited.get(path, texts.get(path, ""))
        if not find:
            line_end = "\n" if text and not text.endswith("\n") else ""
            edited[path] = text + line_end + replacement.removesuffix("\n") + "\n"
        elif (times := text.count(find)) == 1:
            edited[path] = text.replace(find, replacement)
        else:
            raise PatchError(f"{find[:80]!r} occurs {times} times in {path}, and must occur exactly once")
    return edited


def _path(given: Any, texts: Mapping[str, str]) -> str:
    if given is None and len(texts) == 1:
        return next(iter(texts))
    path = PurePosixPath(given) if isinstance(given, str) and given.isprintable() else PurePosixPath()
    if path.is_absolute() or not path.parts or {"..", ".git"} & {part.lower() for part in path.parts}:
        raise PatchError(f"{given!r:.80} is not a path in the repository")
    return str(path)
