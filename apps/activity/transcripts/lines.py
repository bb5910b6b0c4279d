"""Streams the lines of a JSON Lines file, however it was saved."""

import codecs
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
from apps.core.text import BYTE_ORDER_MARKS

LINE_LIMIT = 32_000_000
FILE_LIMIT = 20_000_000_000  # unpacked
BUFFER = 1 << 18
ZSTANDARD, GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"


class Lines:
    def __init__(self, stream: IO[bytes], *, plain: bool) -> None:
        self._stream = stream
        self.plain = plain  # only then does an offset mean a place in the file
        self.offset = 0

    def skip_to(self, offset: int) -> None:
        self.offset = self._stream.seek(offset)

    def __iter__(self) -> Iterator[bytes]:
        """Of a line over the limit only the end comes through, which is then a bad line."""
        readline = self._stream.readline
        while line := readline(LINE_LIMIT):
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
            if encoding := _wide_encoding(stream.peek(4)[:4]):
                stream = _buffered(_Transcoder(stream, encoding))
            yield Lines(stream, plain=stream is file)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"the file cannot be read ({cause}).", name) from None


def parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        # Agents cut text in the middle of an emoji, and crashes leave NUL bytes. orjson refuses both.
        try:
            record = json.loads(_decoded(line).strip("\ufeff\0 \r\n"), strict=False)
        except (ValueError, RecursionError):
            return None
    return record if isinstance(record, dict) else None


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")


def _wide_encoding(start: bytes) -> str | None:
    unmarked = ((b"{\0", "utf-16-le"), (b"\0{", "utf-16-be"))
    encoding = next((name for mark, name in (*BYTE_ORDER_MARKS, *unmarked) if start.startswith(mark)), None)
    return None if encoding == "utf-8" else encoding


def _buffered(stream: object) -> "io.BufferedReader[Any]":
    return io.BufferedReader(cast(io.RawIOBase, stream), BUFFER)


class _Transcoder(io.RawIOBase):
    def __init__(self, source: IO[bytes], encoding: str) -> None:
        self._source = source
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._ready = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready and (chunk := self._source.read(BUFFER)):
            self._ready = self._decoder.decode(chunk).encode()
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size
