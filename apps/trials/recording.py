"""Turns what an agent left, and how it was graded, into the parts of a record."""

import base64
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from apps.cases.grading import Mark
from apps.core.secrets import mask_keys
from apps.core.text import decode_leniently, wide_encoding
from apps.providers.agents.records import Record
from apps.repos.git import WITHOUT_USER_SETTINGS, Git
from apps.repos.objects import LINK, SUBMODULE, Blob, Changes
from apps.trials.records import RecordedFile, RecordedMark, RecordedStep

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")
# Every line inside a hunk starts with a sign or a space, so no file's text can pass for this header.
FILE_HEADER = re.compile(r"^diff --git a/before/(\d+) b/after/\d+$", re.MULTILINE)


def steps_of(record: Record) -> list[RecordedStep]:
    return [RecordedStep(**vars(step)) for step in record.steps.values()]


def tokens_of(record: Record) -> dict[str, int]:
    """Empty when the program reported none."""
    if not record.tokens:
        return {}
    return {kind: sum(getattr(each, kind) for each in record.tokens.values()) for kind in TOKEN_KINDS}


def marks_of(marks: Iterable[Mark]) -> list[RecordedMark]:
    """A mark's feedback says why it failed, so one that passed keeps none."""
    return [
        RecordedMark(
            mark.label,
            float(mark.score),
            feedback=mark.feedback if mark.score < 1 else "",
            weight=mark.weight,
            output=mark.output,
            parts=marks_of(mark.parts),
        )
        for mark in marks
    ]


def files_of(before: Changes, changes: Changes) -> list[RecordedFile]:
    """`before` has the changed files as the agent found them."""
    old = {path: _without_keys(before.get(path)) for path in changes}
    new = {path: _without_keys(blob) for path, blob in changes.items()}
    texts = [path for path in changes if "binary" not in (_kind(old[path]), _kind(new[path]))]
    diffs = dict(zip(texts, _diffs([(_text(old[path]), _text(new[path])) for path in texts]), strict=True))
    files = []
    for path, blob in sorted(new.items()):
        diff = diffs.get(path, "")
        if blob is None:
            files.append(RecordedFile(path, "deleted", _kind(old[path]), diff=diff))
        else:
            change, content = "changed" if old[path] else "added", base64.b64encode(blob.content).decode()
            files.append(RecordedFile(path, change, _kind(blob), len(blob.content), diff, content))
    return files


def _without_keys(blob: Blob | None) -> Blob | None:
    if blob is None:
        return None
    if encoding := _wide_encoding(blob):
        return Blob(mask_keys(blob.content.decode(encoding)).encode(encoding), blob.mode)
    # Latin-1 gives every byte back as it was, whatever the file's real encoding.
    return Blob(mask_keys(blob.content.decode("latin-1")).encode("latin-1"), blob.mode)


def _wide_encoding(blob: Blob) -> str | None:
    """UTF-16 or UTF-32, for a file that has a byte order mark and is sound."""
    encoding = wide_encoding(blob.content[:4])
    try:
        return encoding if encoding and blob.content.decode(encoding).startswith("\ufeff") else None
    except UnicodeDecodeError:
        return None


def _kind(blob: Blob | None) -> str:
    if blob is None:
        return "text"
    kinds: Mapping[str, str] = {LINK: "link", SUBMODULE: "repository"}
    is_binary = b"\0" in blob.content and not _wide_encoding(blob)
    return kinds.get(blob.mode, "binary" if is_binary else "text")


def _text(blob: Blob | None) -> str:
    if blob is None:
        return ""
    return blob.content.decode() if blob.content.isascii() else decode_leniently(blob.content).text


def _diffs(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """The hunks for each pair of texts. Git makes them, because difflib takes minutes over a lock file."""
    if not pairs:
        return []
    with tempfile.TemporaryDirectory(prefix="overgraft-diff-") as scratch:
        for position, side in enumerate(("before", "after")):
            Path(scratch, side).mkdir()
            for number, pair in enumerate(pairs):
                Path(scratch, side, str(number)).write_bytes(pair[position].encode(errors="replace"))
        git = Git(Path(scratch), WITHOUT_USER_SETTINGS)
        printed = git.call("diff", "--no-index", "--no-renames", "--text", "before", "after").stdout
    pieces = FILE_HEADER.split(printed.decode(errors="replace"))
    hunks = {
        int(number): text[text.index("\n@@") + 1 :].removesuffix("\n")
        for number, text in zip(pieces[1::2], pieces[2::2], strict=True)
    }
    return [hunks.get(number, "") for number in range(len(pairs))]
