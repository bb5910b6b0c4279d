"""Streams the lines of a JSON Lines file, however it was saved."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import orjson
import zstandard

from apps.core.errors import InputError
from apps.core.text import decode_lines, wide_encoding

LINE_LIMIT = 32_000_000
FILE_LIMIT = 20_000_000_000  # unpacked
BUFFER = 1 << 18
ZSTANDARD, GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"


class Lines:
    def __init__(self, stream: IO[bytes], encoding: str | None, *, packed: bool) -> None:
        """Lines come out as UTF-8 where `encoding` is UTF-16 or UTF-32, and else as they are."""
        self._stream = stream
        self._text = io.TextIOWrapper(stream, encoding, "replace", newline="\n") if encoding else None
        self.plain = not (packed or encoding)  # only then does an offset mean a place in the file
        self.offset = 0

    def skip_to(self, offset: int) -> None:
        self.offset = self._stream.seek(offset)

    def __iter__(self) -> Iterator[bytes]:
        """Of a line over the limit only the end comes through, which is then a bad line."""
        stream, text = self._stream, self._text
        while line := text.readline(LINE_LIMIT).encode() if text else stream.readline(LINE_LIMIT):
            self.offset += len(line)
            if self.offset > FILE_LIMIT:
                raise OSError(f"it unpacks to more than the limit of {FILE_LIMIT:,} bytes")
            if len(line) < LINE_LIMIT or line.endswith(b"\n"):
                yield line


@contextmanager
def open_lines(path: Path, name: str) -> Iterator[Lines]:
    if not path.is_file():
        raise InputError("this is not a file." if path.exists() else "there is no such file.", name)
    try:
        with ExitStack() as stack:
            file = stream = stack.enter_context(_buffered(io.FileIO(path)))
            if file.peek(4).startswith(ZSTANDARD):
                stream = _buffered(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
            elif file.peek(2).startswith(GZIP):
                stream = _buffered(stack.enter_context(gzip.GzipFile(fileobj=file)))
            yield Lines(stream, wide_encoding(stream.peek(4)[:4]), packed=stream is not file)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"the file cannot be read ({cause}).", name) from None


def parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        # Agents cut text in the middle of an emoji, and crashes leave NUL bytes. orjson refuses both.
        try:
            record = json.loads(decode_lines(line).strip("\ufeff\0 \r\n"), strict=False)
        except (ValueError, RecursionError):
            return None
    return record if isinstance(record, dict) else None


def _buffered(stream: object) -> "io.BufferedReader[Any]":
    return io.BufferedReader(cast(io.RawIOBase, stream), BUFFER)
